"""jitscope stack"""

import os
import signal
from pathlib import Path
from subprocess import DEVNULL

import pytest

from support import machine
from support.sandbox import IS_ROOT, wait_until

# AArch64's tables describe a frame of fixed size by sp, even if it has a frame pointer.
NEEDS_SEARCH = ("epoll_wait", "write") if machine.ARCH == "x86_64" else ()


def task_files(process, name):
    return [path.read_text() for path in Path(f"/proc/{process.pid}/task").glob(f"*/{name}")]


def states(process):
    return sorted(text.rsplit(") ", 1)[1][0] for text in task_files(process, "stat"))


def names(thread):
    return [frame["name"] for frame in thread["frames"]]


@pytest.fixture
def waiters(box):
    flags = ["-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"]
    process = box.start(box.compile("library/waiters.c", *flags))
    wait_until(lambda: states(process) == ["R", *"SSSSS"])
    return process


@pytest.mark.arm64
def test_every_thread_is_whole_and_undisturbed(box, waiters):
    threads = {t["name"]: t for t in box.json("stack", waiters.pid)["threads"]}
    assert all(thread["complete"] for thread in threads.values()), threads
    for name in ["epoll_wait", "poll", "write", "loop"]:
        frames = names(threads[name])
        assert frames[frames.index(f"in_{name}") + 1] == "start"
        # Only where a stop would disturb the call is the frame pointer searched for.
        guessed = [frame["name"] for frame in threads[name]["frames"] if frame["guessed"]]
        assert guessed == ([f"in_{name}"] if name in NEEDS_SEARCH else [])
    assert (threads["loop"]["state"], threads["poll"]["state"]) == ("running", "blocked")
    assert "main" in names(threads["waiters"])
    assert names(threads["handler"]).count("descend") == 5001

    assert all("TracerPid:\t0\n" in text for text in task_files(waiters, "status"))
    assert waiters.communicate()[0] == "0 interruptions\n"


def test_a_suspended_process_stays_suspended(box):
    process = box.start("sleep", 600)
    wait_until(lambda: states(process) == ["S"])
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: states(process) == ["T"])
    assert '"sleep", stopped\n' in box.jitscope("stack", process.pid).stdout
    wait_until(lambda: states(process) == ["T"])


@pytest.mark.arm64
def test_registered_code_has_its_lines_and_inlined_calls(box, library):
    process = box.start(library.compile("script.c"), "detailed-wait", "watched")
    process.stdout.readline()
    (thread,) = box.json("stack", process.pid)["threads"]
    generated = [
        (frame["name"], frame["file"], frame["line"], frame["inlined"], frame["tier"])
        for frame in thread["frames"]
        if frame["module"] == "libjitscope"
    ]
    assert generated == [
        ("inner", "inner.x", 33, True, "tier 9"),
        ("middle", "middle.x", 22, True, "tier 9"),
        ("outer", "outer.x", 11, False, "tier 9"),
    ]
    assert thread["complete"] and "main" in names(thread)
    assert "outer  outer.x:11  [libjitscope, tier 9]" in box.jitscope("stack", process.pid).stdout
    assert process.communicate()[0] == "0 0\n"


def test_refusals(box):
    assert "number of a process" in box.refusal("stack", status=2)
    assert "nor the name" in box.refusal("stack", "no-such-name", status=2)
    assert "no process" in box.refusal("stack", 2**31 - 1)
    if IS_ROOT:
        assert "another user" in box.refusal("stack", os.getpid())


def test_java_frames_between_native_ones(box):
    box.path("Nap.java").write_text(
        "class Nap {"
        " static void doze() throws Exception { System.out.println(); System.in.read(); }"
        " public static void main(String[] a) throws Exception { doze(); } }"
    )
    process = box.start("java", "Nap.java")
    process.stdout.readline()
    threads = box.json("stack", process.pid)["threads"]
    (main,) = [thread for thread in threads if "Nap.doze" in names(thread)]
    frames = names(main)
    assert frames[frames.index("Nap.doze") + 1] == "Nap.main" and "JavaMain" in frames
    assert all(thread["complete"] for thread in threads)


def test_ctrl_z_leaves_no_thread_stopped(box, waiters):
    (spinner,) = (
        path.with_name("status")
        for path in Path(f"/proc/{waiters.pid}/task").glob("*/comm")
        if path.read_text() == "loop\n"
    )

    def suspend_amid_a_stop():
        """Returns whether jitscope was seen to hold the thread."""
        stack = box.start_jitscope("stack", waiters.pid, stdout=DEVNULL, process_group=0)
        while "TracerPid:\t0\n" in spinner.read_text():
            if stack.poll() is not None:
                return False
        stack.send_signal(signal.SIGTSTP)
        wait_until(lambda: stack.poll() is not None or set(states(stack)) == {"T"})
        wait_until(lambda: "t" not in states(waiters), timeout=10)
        stack.send_signal(signal.SIGCONT)
        assert stack.wait() == 0
        return True

    for _ in range(3):
        wait_until(suspend_amid_a_stop, timeout=60)
