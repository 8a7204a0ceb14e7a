"""Fails when a folder of src/ includes from its own row or a higher one."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROWS = [
    ["cli"],
    ["import", "inspect"],
    ["patch"],
    ["record", "cover"],
    ["export"],
    ["view", "runtime", "rewrite"],
    ["coverage"],
    ["profile", "unwind", "disasm"],
    ["code", "sampler"],
    ["arch"],
    ["target"],
    ["base"],
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}
INCLUDE = re.compile(r'^#include "(\w+)/', re.MULTILINE)


def violations(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*.[ch]")):
        folder = path.relative_to(source).parts[0]
        if folder not in ROW_OF:
            yield f"{path}: {folder}/ has no row in tools/check_layers.py"
            continue
        for used in sorted(set(INCLUDE.findall(path.read_text()))):
            if used != folder and ROW_OF.get(used, -1) <= ROW_OF[folder]:
                yield f"{path}: {folder}/ may not include from {used}/"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path("src"))) or 0)
