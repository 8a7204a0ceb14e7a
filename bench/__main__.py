"""./dev bench [NAME...]: runs each bench/bench_NAME.py, which defines `run(box)`."""

import importlib
import sys
from pathlib import Path

from support.sandbox import Sandbox, Toolbox


def main(wanted: list[str]) -> None:
    known = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    for name in set(wanted) - set(known):
        sys.exit(f"bench: no benchmark '{name}'; there are {', '.join(known)}")
    toolbox = Toolbox()
    try:
        for name in wanted or known:
            module = importlib.import_module(f"bench.bench_{name}")
            print(f"\n{name}: {module.__doc__}", flush=True)
            box = Sandbox(toolbox)
            try:
                module.run(box)
            finally:
                box.close()
    finally:
        toolbox.close()


main(sys.argv[1:])
