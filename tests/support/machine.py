"""The processor that the tests run on, and the compilers for it."""

import errno
import json
import os
import platform
import subprocess

import pytest

ARCH = platform.machine()

# Under `./dev test --arch arm64`, a folder that has the same path on the emulator's host.
EXCHANGE = os.environ.get("JITSCOPE_EXCHANGE")
EMULATED = EXCHANGE is not None
NO_SUCH_TOOL = 127


def needs(package):
    """Marks a test that needs a package which the virtual machine lacks."""
    return pytest.mark.skipif(EMULATED, reason=f"the virtual machine has no {package}")


def pick(**choices):
    """The argument that is named after this machine's architecture."""
    return choices[ARCH]


# How the kernel's own functions in the vDSO are named.
VDSO = pick(x86_64="*vdso*", aarch64="__kernel_*")

# How listings spell a call, a remark, and the constant of programs/hot_loop or its lower half.
CALL = pick(x86_64="call", aarch64="bl")
REMARK = pick(x86_64="#", aarch64="//")
HOT_CONSTANT = pick(x86_64="0x5bd1e995", aarch64="#0xe995")


def rate(hz):
    """For samples that take much work, which the emulated processor does ten times slower."""
    return hz // 10 if EMULATED else hz


def build(*command):
    """
    Runs a compiler, on the host if this machine is emulated. So its paths must be absolute, and
    lie in the checkout or the toolbox's folder.
    """
    command = list(map(str, command))
    if not EMULATED:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return
    os.sync()  # or the host would miss the sources that a test has just written
    with open(os.environ["JITSCOPE_HOST_PORT"], "r+b", buffering=0) as port:
        port.write(json.dumps(command).encode() + b"\n")
        answer = json.loads(port.readline())
    if answer["status"] == NO_SUCH_TOOL:
        raise FileNotFoundError(errno.ENOENT, answer["output"], command[0])
    assert answer["status"] == 0, answer["output"]
