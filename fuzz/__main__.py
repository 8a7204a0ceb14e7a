"""./dev fuzz: runs each parser's target. Corpora and findings stay in build-fuzz/runs/."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from fuzz.seeds import PARSERS
from support.sandbox import ROOT, Sandbox, Toolbox

BUILD = ROOT / "build-fuzz"


def sow(name: str, corpus: Path) -> None:
    toolbox = Toolbox()
    box = Sandbox(toolbox)
    try:
        seeds = PARSERS[name][1](box)
    finally:
        box.close()
        toolbox.close()
    corpus.mkdir(parents=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)


def fuzz(name: str, seconds: int) -> bool:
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
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PARSERS))
arguments = parser.parse_args()
for unknown in set(arguments.names) - set(PARSERS):
    parser.error(f"no parser '{unknown}'; there are {', '.join(PARSERS)}")
results = [fuzz(name, arguments.seconds) for name in arguments.names or PARSERS]
sys.exit(not all(results))
