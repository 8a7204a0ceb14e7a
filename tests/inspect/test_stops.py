"""A program cannot tell that its threads were stopped: deadlines hold, and transfers complete."""

import ctypes
import os
import select
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from support import machine
from support.editing import same_size
from support.sandbox import wait_until

SECONDS = 4
# The first stop comes this late, so a timeout that starts again ends at least as much too late.
HEAD_START = 1.5
PTRACE = ("--engine", "ptrace")
TGKILL = machine.pick(x86_64=234, aarch64=131)


def threads(pid):
    return [int(path.name) for path in Path(f"/proc/{pid}/task").iterdir()]


def states(pid):
    stats = (Path(f"/proc/{pid}/task/{tid}/stat").read_text() for tid in threads(pid))
    return {text.rsplit(") ", 1)[1][0] for text in stats}


def start(box, name, *arguments, under=()):
    """Returns the command, and the id of the program."""
    launcher = [box.toolbox.jitscope, *under, "--"] if under else []
    process = box.start(*launcher, box.compile(f"stops/{name}.c"), *arguments)
    return process, int(process.stdout.readline())


def patch_and_revert(box, pid):
    box.path("edit.s").write_text(same_size(box.jitscope("dump", "-p", pid, "mix").stdout))
    box.jitscope("patch", "edit.s", "-p", pid)
    box.jitscope("patch", "edit.s", "--revert", "-p", pid)


def cover(box, pid):
    box.jitscope("cover", "-d", 0.05, "-p", pid)


def look(box, pid):
    box.jitscope("stack", pid)
    box.jitscope("record", *PTRACE, "--wall", "-d", 0.1, "-p", pid, status=None)


def send_ignored_signals(_box, pid):
    """A burst, and a pause in which the threads get past their last signal."""
    for number in (signal.SIGWINCH, signal.SIGCHLD) * 2:
        for tid in threads(pid):
            ctypes.CDLL(None).syscall(TGKILL, pid, tid, number)
        time.sleep(0.002)
    time.sleep(0.3)


def check_deadlines(box, disturb, process, pid):
    time.sleep(HEAD_START)
    give_up = time.monotonic() + 2 * SECONDS
    while not select.select([process.stdout], [], [], 0)[0] and time.monotonic() < give_up:
        disturb(box, pid)
    *rows, _ = (line.split() for line in process.communicate()[0].splitlines())
    assert rows and process.returncode == 0
    wrong = [row for row in rows if row[1] != "1" or not -0.1 < float(row[2]) - SECONDS < 1]
    assert not wrong


@pytest.mark.parametrize("disturb", [cover, patch_and_revert])
@pytest.mark.arm64
def test_deadlines_hold_through_repeated_stops(box, disturb):
    check_deadlines(box, disturb, *start(box, "deadlines", SECONDS))


def test_a_deadline_holds_in_the_only_thread_that_can_map_an_edit(box):
    check_deadlines(box, patch_and_revert, *start(box, "deadlines", SECONDS, "epoll"))


@pytest.mark.arm64
def test_deadlines_hold_through_signals_that_wake_only_a_traced_thread(box):
    check_deadlines(box, send_ignored_signals, *start(box, "deadlines", SECONDS, under=["cover"]))


def finish_transfers(process):
    """Returns the names of those that had short calls."""
    rows = [line.split() for line in process.communicate()[0].splitlines()]
    assert len(rows) == 10 and process.returncode == 0
    assert all(int(calls) > 0 and misplaced == "0" for _, calls, _, misplaced in rows), rows
    return [name for name, _, short, _ in rows if short != "0"]


@pytest.mark.parametrize("disturb", [cover, patch_and_revert, look, send_ignored_signals])
@pytest.mark.arm64
def test_transfers_that_sleep_half_done_complete(box, disturb):
    under = ["cover"] if disturb is send_ignored_signals else []
    process, pid = start(box, "transfers", "slow", under=under)
    wait_until(lambda: states(pid) == {"S"})
    for _ in range(2):
        disturb(box, pid)
    assert finish_transfers(process) == []


@pytest.mark.arm64
def test_a_thread_that_finishes_a_broken_call_has_its_own_stack(box):
    process, pid = start(box, "transfers", "slow")
    wait_until(lambda: states(pid) == {"S"})

    def stacks():
        found = box.json("stack", pid)["threads"]
        return {thread["tid"]: [frame["name"] for frame in thread["frames"]] for thread in found}

    before = stacks()
    patch_and_revert(box, pid)
    wait_until(lambda: states(pid) == {"S"})
    assert stacks() == before
    assert finish_transfers(process) == []


@pytest.mark.arm64
def test_busy_transfers_complete_under_the_ptrace_engine(box):
    process, pid = start(box, "transfers")
    box.jitscope("record", *PTRACE, "-F", machine.rate(4000), "-d", 1, "-p", pid)
    assert finish_transfers(process) == []
    assert box.stacks().share("move_all") > 20
    assert box.json("info")["complete_stacks"] > 0.95 * box.json("info")["samples"]


def test_no_byte_is_lost_or_doubled_if_we_are_killed_amid_transfers(box):
    process, pid = start(box, "transfers")
    for _ in range(8):
        box.path("profile.jitscope").unlink(missing_ok=True)
        recorder = box.start_jitscope("record", *PTRACE, "-F", 4000, "-p", pid)
        wait_until(box.path("profile.jitscope").exists)
        time.sleep(0.05)
        recorder.kill()
        recorder.wait()
    finish_transfers(process)


def test_job_control_still_ends_a_wait_under_cover(box):
    process, pid = start(box, "deadlines", 60, "epoll", under=["cover"])
    wait_until(lambda: "anon_inode:[eventpoll]" in open_files(pid) and states(pid) == {"S"})
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: states(pid) == {"t"})
    time.sleep(0.1)
    os.kill(pid, signal.SIGCONT)
    assert process.communicate(timeout=30)[0].startswith("epoll 0 ")


def open_files(pid):
    with suppress(FileNotFoundError):
        return [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
    return []
