"""`python -m bellman` is the command, wherever the PATH leads."""

from bellman_command import main

main()
