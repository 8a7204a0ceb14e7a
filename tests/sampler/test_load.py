"""Thousands of threads and hundreds of children, with few descriptors and little locked memory."""

import os
import re
import signal
import time
from pathlib import Path

import pytest
from test_ptrace_engine import states

from support.lag import await_idle, holding
from support.sandbox import IS_ROOT, attach, limits, wait_until

# Kernel time is told by clock ticks, so the run must last for some hundreds of them.
IDLE, BUSY, MILLISECONDS = 2000, 8, 500


@pytest.fixture
def tight(box):
    """Each user has one allowance for buffers, so other tests' recorders would take from ours."""
    if IS_ROOT:
        box.user = 100_000 + os.getpid()
        os.chown(box.folder, box.user, -1)
    return limits(nofile=1024, memlock=64 << 10)


def record_crowd(box, tight, way, hz, idle=IDLE):
    command = (box.compile("family.c"), "threads", idle, BUSY, MILLISECONDS)
    if way == "launched":
        box.record(*command, hz=hz, input="\n", **tight)
        return
    program = box.start(*command)
    program.stdout.readline()
    recorder = attach(box, program, "-F", hz, **tight)
    program.communicate("\n")
    assert recorder.wait() == 0, recorder.stderr.read()


def busy_samples(box):
    stacks = box.stacks("--threads")
    busy = [stacks.through(f"?busy-{number} *", "busy").total() for number in range(BUSY)]
    assert min(busy) > 0.05 * stacks.total(), busy
    assert stacks.share("idle") < 2
    return sum(busy)


@pytest.mark.statistical
@pytest.mark.parametrize(("way", "idle"), [("launched", IDLE), ("attached", IDLE // 10)])
def test_in_a_crowd_of_threads_samples_arrive_or_are_lost(box, tight, way, idle):
    record_crowd(box, tight, way, 8192, idle)
    info = box.json("info")
    # Crowded threads spend up to 6% of their time in the kernel, where a plain user gets no sample.
    assert busy_samples(box) + info["lost"] >= 0.9 * BUSY * MILLISECONDS * 8.192
    user_seconds = info["cpu_seconds"] - info["unsampled_kernel_seconds"]
    assert info["samples"] + info["lost"] >= 0.97 * 8192 * user_seconds


@pytest.mark.statistical
def test_periods_that_an_attached_crowd_misses_are_counted(box, tight):
    # Whenever a ring wraps, the kernel visits each thread's events in an interrupt. That takes
    # several periods, for which the timer fires only once, and the ticks call it user time.
    record_crowd(box, tight, "attached", 8192)
    info = box.json("info")
    counted = (busy_samples(box) + info["lost"]) / 8192
    counted += info["unsampled_seconds"] + info["unsampled_kernel_seconds"]
    assert counted == pytest.approx(BUSY * MILLISECONDS / 1000, rel=0.03)
    assert info["unsampled_seconds"] < 0.1 * info["cpu_seconds"]


@pytest.mark.statistical
@pytest.mark.breadth
def test_at_the_default_rate_nine_samples_in_ten_arrive_in_a_crowd(box, tight):
    record_crowd(box, tight, "launched", 1000)
    assert box.stacks().through("busy").total() >= 0.9 * BUSY * MILLISECONDS


def test_other_records_that_are_lost_do_not_count_as_samples(box, tight):
    program = box.start(box.compile("family.c"), "threads", IDLE, 1, 300)
    program.stdout.readline()
    recorder = attach(box, program, **tight)
    # The buffers fill while it is stopped, so the news of 2,000 ending threads is lost as well.
    recorder.send_signal(signal.SIGSTOP)
    program.communicate("\n")
    recorder.send_signal(signal.SIGCONT)
    assert recorder.wait() == 0
    info = box.json("info")
    assert info["lost"] > 1000
    assert info["samples"] + info["lost"] <= 1.02 * 8192 * info["cpu_seconds"]


@pytest.mark.skipif(int(os.uname().release.split(".")[0]) < 6, reason="Linux counts them since 6.0")
def test_lost_news_of_processes_is_a_warning(box, tight):
    script = 'kill -STOP $PPID; "$0" children 300 1; kill -CONT $PPID; "$0" children 50 4'
    box.record("sh", "-c", script, box.compile("family.c"), **tight)
    assert "full buffers also lost news" in box.recorded.stderr


def stop_between_samples(recorder, program):
    """Stops the recorder at a moment when it does not hold the program."""
    while True:
        recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: states(recorder.pid) == {"T"})
        if "TracerPid:\t0\n" in Path(f"/proc/{program.pid}/status").read_text():
            return
        recorder.send_signal(signal.SIGCONT)
        time.sleep(0.01)


def test_the_ptrace_engine_tells_of_time_that_is_in_no_sample(box):
    program = box.start(box.compile("requests.c"), "threads", 100_000, 4, "wait")
    program.stdout.readline()
    recorder = attach(box, program, "--engine", "ptrace")
    await_idle(recorder)
    stop_between_samples(recorder, program)
    print(file=program.stdin, flush=True)
    program.stdout.read()
    recorder.send_signal(signal.SIGCONT)
    assert "is in no sample" in recorder.communicate()[1]
    assert box.json("info")["unsampled_seconds"] == pytest.approx(0.4, abs=0.03)


def stops_of(program):
    status = Path(f"/proc/{program.pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.M)[1])


def test_the_ptrace_engine_counts_each_sample_of_a_backlog_once(box):
    program = box.start(box.compile("deep.c"), 110, 1000, 99999, 99999, 1_000_000)
    recorder = attach(box, program, "--engine", "ptrace", "-F", 4000)
    with holding(box, recorder, "unwind"):
        first = stops_of(program)
        wait_until(lambda: stops_of(program) > first + 1500, timeout=100)
    first = stops_of(program)
    wait_until(lambda: stops_of(program) > first + 300)
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait() == 0
    info = box.json("info")
    assert info["lost"] > 100
    assert info["samples"] + info["lost"] <= 4000 * (info["cpu_seconds"] + 0.02)


def test_stacks_that_small_buffers_cut_are_explained(box, tight):
    # Stacks are cut only until the thread is captured, so a long run has too few to mention.
    box.record(box.compile("deep.c"), 40, 1000, 2000, 2000, 60, hz=16384, **tight)
    assert "deeper than a sample's copy" in box.jitscope("info").stdout
    assert "raise 'ulimit -l'" in box.warnings()


def test_attach_follows_threads_that_come_and_go_and_counts_none_twice(box):
    program = box.start(box.compile("family.c"), "churn")
    program.stdout.readline()
    box.jitscope("record", "-F", 4000, "-d", 1, "-p", program.pid)
    info = box.json("info")
    assert info["thread_count"] > 20
    assert info["samples"] < 1.1 * 4000 * 0.0025 * info["thread_count"]
    assert box.stacks().share("relay") > 90
    assert program.poll() is None


def test_attach_finds_every_line_of_threads_that_hand_over_meanwhile(box, tight):
    # Each thread starts its successor and ends, so one that is missed loses its whole line.
    program = box.start(box.compile("family.c"), "relays", 300, 4)
    program.stdout.readline()
    for _ in range(2):
        box.jitscope("record", "-F", 2000, "-d", 0.2, "-p", program.pid, **tight)
        stacks = box.stacks()
        assert [line for line in range(4) if not stacks.through(f"line_{line}")] == []


def test_children_are_followed_through_fork_and_exec(box):
    stacks = box.record(box.compile("family.c"), "children", 500, 4, hz=2000)
    assert stacks.share("_start", "main", "forked_child") == pytest.approx(50, abs=5)
    assert stacks.share("_start", "main", "executed_child") == pytest.approx(50, abs=5)
    assert stacks.percent(stacks.unknown()) < 0.1
    assert box.json("info")["process_count"] >= 495


def test_two_recorders_share_little_locked_memory(box, tight):
    command = ("record", "-F", 2000, "--", box.compile("shares.c"), 500)
    recorders = [box.start_jitscope(command[0], "-o", name, *command[1:], **tight) for name in "ab"]
    results = [(recorder.wait(), recorder.stderr.read()) for recorder in recorders]
    assert any(status == 0 for status, _ in results)
    for name, (status, said) in zip("ab", results, strict=True):
        assert box.stacks(name).share("main", "sixty") > 50 if status == 0 else "ulimit -l" in said
