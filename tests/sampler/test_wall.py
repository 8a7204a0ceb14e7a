"""Where elapsed time goes."""

import os
from pathlib import Path

import pytest

from support import machine
from support.java import java

C_PARTS = [("work",), ("wait_in_poll",), ("wait_in_epoll",)]


def assert_thirds(box, stacks, parts):
    """The program says how long each part really took, which depends on the machine's load."""
    seconds = [float(word) for word in box.recorded.stdout.split()[:3]]
    totals = [stacks.through(*part).total() for part in parts]
    for total, spent in zip(totals, seconds, strict=True):
        assert 100 * total / sum(totals) == pytest.approx(100 * spent / sum(seconds), abs=3), stacks
    assert sum(totals) == pytest.approx(1000 * sum(seconds), rel=0.06)


@pytest.fixture(scope="module")
def thirds(module_box):
    module_box.record(module_box.compile("thirds.c"), 8, 80, hz=1000, flags=["--wall"])
    return module_box


@pytest.mark.arm64
def test_thirds_in_c(thirds):
    stacks = thirds.stacks()
    assert_thirds(thirds, stacks, C_PARTS)
    assert thirds.recorded.stdout.split()[3] == "0"
    assert stacks.share("_start", "main", "wait_in_epoll", "epoll_*wait") > 25


@pytest.mark.arm64
def test_thirds_with_the_ptrace_engine(box):
    flags = ("--wall", "--engine", "ptrace")
    assert_thirds(box, box.record(box.compile("thirds.c"), 8, 80, hz=1000, flags=flags), C_PARTS)
    assert box.recorded.stdout.split()[3] == "0"


@pytest.mark.statistical
def test_thirds_in_java_with_whole_mixed_stacks(box):
    stacks = box.record(*java(box, 17, "Thirds", 8, 100), hz=1000, flags=["--wall"])
    parts = [("Thirds.main", f"Thirds.{name}") for name in ("work", "waitInPoll", "waitInEpoll")]
    assert_thirds(box, stacks, parts)
    own = stacks.through("Thirds.main")
    assert own.share("*JavaMain*", "Thirds.waitInPoll", "sun.nio.ch.Net.poll", "*poll") > 25
    assert own.share("*JavaMain*", "Thirds.waitInEpoll", "sun.nio.*", "epoll_*wait") > 25
    assert stacks.percent(stacks.whole()) > 98


def test_states_filter_and_have_columns(thirds):
    assert thirds.stacks("--state", "blocked").share("work") < 3
    assert thirds.stacks("--state", "running,waiting").share("work") > 75
    report = thirds.json("report", "--by", "thread")
    assert report["threads"][0]["states"] == report["states"]
    assert sum(report["states"].values()) == report["samples"]
    rows = {row["name"]: row for row in thirds.json("report", "--sort", "total")["functions"]}
    assert rows["main"]["states"]["blocked"] > 0.55 * rows["main"]["total"]
    text = thirds.jitscope("report").stdout
    assert "running waiting blocked" in text and "waiting for a CPU" in text
    assert "running, waiting or blocked" in thirds.refusal("report", "--state", "idle", status=2)


def test_the_page_filters_by_state(thirds, browser):
    thirds.jitscope("export", "-o", "wall.html")
    browser.open(thirds.path("wall.html"), "view=table")
    assert "work" in browser.texts("#table .name")
    browser.call("selectOption", "#measure", "blocked")
    blocked = thirds.json("info")["states"]["blocked"]
    assert f"of wall time ({blocked:,} samples) selected" in browser.text("#selected")
    assert "wait_in_poll" in browser.texts("#table .name")
    assert browser.state["measure"] == "blocked"


@pytest.mark.statistical
def test_threads_that_share_a_cpu_wait_for_it(box):
    command = ("taskset", "-c", min(os.sched_getaffinity(0)), box.compile("family.c"))
    box.record(*command, "threads", 0, 4, 100, hz=1000, flags=["--wall"], input="\n")
    running, waiting = (box.stacks("--state", s).through("busy") for s in ("running", "waiting"))
    assert running.total() == pytest.approx(400, rel=0.1)
    assert waiting.total() > 2 * running.total()


@pytest.mark.statistical
def test_blocks_too_short_to_catch_are_shown_as_such(box):
    box.record(box.compile("naps.c"), hz=200, flags=["--wall"])
    blocked = box.stacks("--state", "blocked")
    assert blocked.total() / 200 == pytest.approx(float(box.recorded.stdout), abs=0.04)
    # On a busy machine the program also blocks in exec, before it has a stack of its own.
    blocked = box.stacks("--state", "blocked", "--time", "50ms-")
    assert blocked.share("[blocks too short to catch]") + blocked.share("*nanosleep") > 95


@machine.needs("libc6-dbg")
def test_an_idle_process_is_not_woken(box):
    program = box.start(box.compile("family.c"), "threads", 50, 1, 1)
    program.stdout.readline()
    box.jitscope("record", "--wall", "-d", 0.2, "-p", program.pid)

    def accounts():
        tasks = sorted(os.scandir(f"/proc/{program.pid}/task"), key=lambda task: task.name)
        return [Path(task, "schedstat").read_text() for task in tasks]

    before = accounts()
    box.jitscope("record", "--wall", "-d", 0.5, "-p", program.pid)
    assert accounts() == before
    info = box.json("info")
    assert info["states"]["blocked"] == pytest.approx(52_000 * info["duration_seconds"], rel=0.1)
    assert box.stacks().share("start_thread", "idle", "*pause") > 95
    assert "--wall" in box.refusal("record", "--wall", "-e", "faults", "true", status=2)


@pytest.mark.arm64
def test_a_wait_for_a_lock_has_its_callers(box):
    stacks = box.record(box.compile("contended.c"), hz=1000, flags=["--wall"])
    assert stacks.share("contender", "takes_lock", "*mutex_lock*", "*") > 35
