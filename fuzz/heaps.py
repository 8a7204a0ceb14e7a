"""Fuzzes the readers of runtimes' memory: real programs are recorded, and some reads are spoilt."""

import random
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from support import java
from support.sandbox import TOOLS, Sandbox

# Each runs for long enough to be recorded a few times.
RUNTIMES: dict[str, Callable[[Sandbox], list[Any]]] = {
    "hotspot": lambda box: java.java(box, random.choice([17, 21, 25]), "Churn", 60_000),
    "node": lambda box: [
        random.choice(["node", TOOLS / "node/bin/node"]),
        *["--expose-gc", box.copy("node/churn.js"), 60_000, 50, 20_000],
    ],
    "python": lambda box: [
        random.choice(["/usr/bin/python3", TOOLS / "python3.14/bin/python3"]),
        *[box.copy("python/shapes.py"), "outer", 60],
    ],
    "ruby": lambda box: ["ruby", "--yjit", box.copy("split/split.rb"), "outer", 60],
    "php": lambda box: ["php", box.copy("split/split.php"), "outer", 60],
    "luajit": lambda box: ["luajit", box.copy("split/split.lua"), "outer", 60],
}
RECORDINGS_OF_ONE_PROCESS = 5
FAULT = 99


def record(box: Sandbox, jitscope: Path, pid: int, environment: dict[str, str]) -> str:
    """Returns what went wrong, if anything. A refusal is a right answer to spoilt memory."""
    # A spoilt address must not be written to.
    options = ["--runtime-option", "hotspot.precise-inlining=off", "-F", 2000, "-d", 1, "-p", pid]
    try:
        run = box.run(jitscope, "record", *options, env=environment, status=None, timeout=40)
    except subprocess.TimeoutExpired:
        return "it hung"
    if run.returncode == 0:
        run = box.run(jitscope, "export", "-o", "out.html", env=environment, status=None)
    return "" if run.returncode in (0, 1) else f"status {run.returncode}\n{run.stderr}"


def fuzz_heap(box: Sandbox, name: str, build: Path, seconds: int) -> bool:
    jitscope = Path(shutil.copy(build / "jitscope", box.path("fuzzed")))
    library = box.compile("garbled_reads.c", "-shared", "-fPIC")
    end, count = time.monotonic() + seconds, 0
    while time.monotonic() < end:
        process = box.start(*RUNTIMES[name](box), stdout=subprocess.DEVNULL)
        time.sleep(0.5)
        for _ in range(RECORDINGS_OF_ONE_PROCESS):
            garbling = {
                "GARBLE_SEED": str(random.getrandbits(60)),
                "GARBLE_RARITY": str(random.choice([2, 10, 50, 300])),
            }
            sanitizers = {f"{kind}SAN_OPTIONS": f"exitcode={FAULT}" for kind in ("A", "UB", "L")}
            environment = garbling | sanitizers | {"LD_PRELOAD": str(library)}
            if fault := record(box, jitscope, process.pid, environment):
                print(f"{name}: FAILED with {garbling}: {fault}", flush=True)
                return False
            count += 1
        if process.poll() is not None:
            print(f"{name}: FAILED: the program ended with {process.returncode}", flush=True)
            return False
        process.kill()
    print(f"{name}: {count} recordings", flush=True)
    return True
