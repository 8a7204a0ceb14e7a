"""
Runs compilers on the host for the tests in the virtual machine, where they would take minutes.
A request and its answer are one line of JSON each; tests/support/machine.py is the other end.
"""

import contextlib
import json
import socket
import subprocess

from arm64.sysroot import SYSROOT

JDK = "/usr/lib/jvm/java-17-openjdk-amd64"
TOOLS = {
    "gcc": ["aarch64-linux-gnu-gcc", f"--sysroot={SYSROOT}"],
    "g++": ["aarch64-linux-gnu-g++", f"--sysroot={SYSROOT}"],
    "clang": ["clang", "--target=aarch64-linux-gnu"],
    "clang++": ["clang++", "--target=aarch64-linux-gnu"],
    "cmake": ["cmake"],
    f"{JDK}/bin/javac": [f"{JDK}/bin/javac"],
}


def run(tool: str, *arguments: str) -> dict[str, int | str]:
    if tool not in TOOLS:
        return {"status": 127, "output": f"add {tool} to tools/arm64/host_tools.py"}
    command = [*TOOLS[tool], *arguments]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return {"status": result.returncode, "output": result.stdout + result.stderr}


def serve(port: socket.socket) -> None:
    """Answers requests until the machine stops."""
    with contextlib.suppress(ConnectionError), port.makefile("r") as requests:
        for request in requests:
            port.sendall(json.dumps(run(*json.loads(request))).encode() + b"\n")
