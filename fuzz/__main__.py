"""./dev fuzz: fuzzes each parser and each reader of a heap. Corpora stay in build-fuzz/runs/."""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fuzz.heaps import RUNTIMES, fuzz_heap
from fuzz.seeds import PARSERS
from support.sandbox import ROOT, Sandbox, Toolbox

BUILD = ROOT / "build-fuzz"
NAMES = [*PARSERS, *RUNTIMES]


@contextmanager
def sandbox() -> Iterator[Sandbox]:
    with closing(Toolbox()) as toolbox, closing(Sandbox(toolbox)) as box:
        yield box


def sow(name: str, corpus: Path) -> None:
    with sandbox() as box:
        seeds = PARSERS[name][1](box)
    corpus.mkdir(parents=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)


def fuzz(name: str, seconds: int) -> bool:
    if name in RUNTIMES:
        with sandbox() as box:
            return fuzz_heap(box, name, BUILD, seconds)
    folder = BUILD / "runs" / name
    if not (folder / "corpus").exists():
        sow(name, folder / "corpus")
    target = BUILD / "fuzzers" / f"fuzz_{PARSERS[name][0]}"
    limits = [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=2048"]
    environment = os.environ | {"G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals"}
    with (folder / "log").open("w") as log:
        command = [str(target), *limits, "corpus"]
        run = subprocess.run(command, cwd=folder, env=environment, stderr=log, check=False)
    last = (folder / "log").read_text(errors="replace").splitlines()[-1]
    print(f"{name}: {f'FAILED; see {folder}/log' if run.returncode else last}", flush=True)
    return run.returncode == 0


parser = argparse.ArgumentParser(prog="./dev fuzz")
parser.add_argument("-s", "--seconds", type=int, default=300)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
arguments = parser.parse_args()
for unknown in set(arguments.names) - set(NAMES):
    parser.error(f"no target '{unknown}'; there are {', '.join(NAMES)}")
results = [fuzz(name, arguments.seconds) for name in arguments.names or NAMES]
sys.exit(not all(results))
