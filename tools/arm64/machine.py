"""Runs one command under Debian's arm64 kernel in QEMU."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from arm64 import host_tools
from arm64.sysroot import CHECKOUT, DISK, HERE, INITRD, KERNEL

# Pointer authentication is on, with the hash that is quickest to emulate.
PROCESSOR = "max,pauth-impdef=on,sve=off,sme=off"

# The machine's clock counts instructions, 2 ns for each. So it holds any sampling rate however
# busy the host is, an interrupt can fall on any instruction, and the PMU counts them exactly.
CLOCK = "shift=1"


def share(tag: str, folder: Path, *options: str) -> list[str]:
    path = str(folder).replace(",", ",,")
    settings = [f"local,id={tag},path={path},security_model=none,multidevs=remap", *options]
    device = f"virtio-9p-device,fsdev={tag},mount_tag={tag}"
    return ["-fsdev", ",".join(settings), "-device", device]


def qemu_command(job: Path, port: socket.socket) -> list[str]:
    return [
        *["qemu-system-aarch64", "-machine", "virt", "-cpu", PROCESSOR, "-icount", CLOCK],
        *["-m", "3G", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"],
        *["-kernel", str(KERNEL), "-initrd", str(INITRD)],
        *["-append", "console=ttyAMA0 loglevel=0 panic=-1 cryptomgr.notests mitigations=off"],
        *["-drive", f"id=disk,file={DISK},format=raw,if=none,snapshot=on"],
        *["-device", "virtio-blk-device,drive=disk"],
        *["-chardev", f"socket,id=host,fd={port.fileno()}"],
        *["-device", "virtio-serial-device", "-device", "virtserialport,chardev=host"],
        *share("job", job),
        *share("checkout", CHECKOUT, "readonly=on"),
        *share("exchange", job / "exchange"),
    ]


def run(command: list[str], job: Path, environment: dict[str, str]) -> int:
    """
    Runs it as root in the checkout, which is read-only, and returns its exit status. `job` is an
    empty folder. Both sides can write to its subfolder `exchange`, named by $JITSCOPE_EXCHANGE.
    """
    exchange = job / "exchange"
    exchange.mkdir(exist_ok=True)
    settings = {**environment, "JITSCOPE_EXCHANGE": str(exchange)}
    words = ["env", "-C", str(CHECKOUT), *(f"{k}={v}" for k, v in settings.items()), *command]
    (job / "command").write_text(f"exec {shlex.join(words)}\n")
    (job / "folders").write_text(f"checkout {CHECKOUT}\nexchange {exchange}\n")
    shutil.copy(HERE / "init", job)
    compiler = ["aarch64-linux-gnu-gcc", "-static", "-nostdlib"]
    subprocess.run([*compiler, "-o", job / "spin", HERE / "spin.S"], check=True)

    ours, theirs = socket.socketpair()
    descriptors = [theirs.fileno()]
    qemu = qemu_command(job, theirs)
    with ours, subprocess.Popen(qemu, stdin=subprocess.DEVNULL, pass_fds=descriptors) as machine:
        theirs.close()
        try:
            host_tools.serve(ours)
            machine.wait()
        finally:
            machine.kill()
    if not (job / "status").exists():
        print("dev: the virtual machine stopped before the command ended", file=sys.stderr)
        return os.EX_SOFTWARE
    return int((job / "status").read_text())
