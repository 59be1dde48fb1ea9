"""Starts the program. It is apart from the package, whose imports take longer than most solves."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(os.path.dirname(__file__)), "bellman", "bellman")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])
