"""Checks that folders include only those below, that no includes form a cycle, and that no two types share a name.

Reads the names of the sources from standard input.
"""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

# From the bottom up. Folders in one layer may not include each other.
LAYERS = [
    ["solver/base/"],
    ["solver/expr/"],
    ["solver/model/"],
    ["solver/plan/"],
    ["solver/kernel/"],
    ["solver/backend.h"],
    ["solver/cpu/"],
    ["gpu/"],
    ["solver/solve/"],
    ["config/"],
    ["output/"],
    ["api/"],
    ["app/"],
]
HEIGHT = {folder: height for height, layer in enumerate(LAYERS) for folder in layer}
INCLUDE = re.compile(r'^#include "(\w+/[^"]+)"', re.MULTILINE)
TYPE = re.compile(r"^(?:\} |typedef [^;(\n]*[ *]|struct (?=\w+ \{))([A-Z]\w*)(?:;| \{)", re.MULTILINE)


def folder_of(path: str) -> str | None:
    return next((folder for folder in HEIGHT if path.startswith(folder)), None)


def faults_in(sources: dict[str, str]) -> list[str]:
    includes = {path: INCLUDE.findall(text) for path, text in sources.items()}
    faults = [f"{path} is in no layer" for path in sources if not folder_of(path)]
    for path, headers in includes.items():
        for header in headers:
            own, other = folder_of(path), folder_of(header)
            if own and own != other and (not other or HEIGHT[other] >= HEIGHT[own]):
                faults.append(f"{path} includes {header}, which is not below it")
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        faults.append(f"these include each other: {', '.join(error.args[1])}")
    homes = defaultdict(set)
    for path, text in sources.items():
        for name in TYPE.findall(text):
            if f"struct {name} {name};" not in text or f"struct {name} {{" in text:
                homes[name].add(path)
    return faults + [
        f"{name} names a type in each of {', '.join(sorted(p))}" for name, p in homes.items() if len(p) > 1
    ]


def main() -> int:
    faults = faults_in({path: Path(path).read_text() for path in sys.stdin.read().split()})
    for fault in faults:
        print(fault, file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
