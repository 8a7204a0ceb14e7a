"""usage: python3 -m arm64 (fetch | run COMMAND... | test [--all] [PYTEST ARGUMENT...])"""

import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from arm64 import host_tools, machine, sysroot

BUILD = sysroot.CHECKOUT / "build-arm64"


def summarise(report: Path) -> str:
    cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    outcomes = [{child.tag for child in case} for case in cases]
    failed = sum(bool(tags & {"failure", "error"}) for tags in outcomes)
    skipped = sum("skipped" in tags for tags in outcomes)
    summary = f"{len(cases) - failed - skipped} passed, {failed} failed"
    return f"{summary}, {skipped} skipped" if skipped else summary


def test(arguments: list[str], job: Path) -> int:
    selection = [] if "--all" in arguments else ["-m", "arm64"]
    pytest = ["/usr/bin/python3", "-m", "pytest", "-p", "no:cacheprovider", *selection]
    pytest += [argument for argument in arguments if argument != "--all"]
    # This leaves the tests' bytecode in the checkout, so that the machine need not make it.
    listing = subprocess.run([*pytest, "--collect-only"], capture_output=True, text=True).stdout
    if not arguments:
        pytest += dict.fromkeys(re.findall(r"^(\S+\.py)::", listing, re.MULTILINE))

    report = job / "exchange/report.xml"
    colour = "yes" if sys.stdout.isatty() else "no"
    pytest += [f"--junit-xml={report}", f"--color={colour}"]
    status = machine.run(
        pytest, job, {"JITSCOPE_BUILD": str(BUILD), "JITSCOPE_HOST_JDK": host_tools.JDK}
    )
    print(summarise(report))
    return status


def main(task: str, *arguments: str) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if task == "fetch":
        sysroot.ensure()
        return 0
    with tempfile.TemporaryDirectory(prefix="jitscope-arm64-") as job:
        if task == "test":
            return test(list(arguments), Path(job))
        return machine.run(list(arguments), Path(job), {"PATH": f"{BUILD}{os.pathsep}/usr/bin"})


try:
    sys.exit(main(*sys.argv[1:]))
except KeyboardInterrupt:
    sys.exit(128 + signal.SIGINT)
