"""A thread or a process for each request, and the account of time that no sample covers."""

import pytest
from test_events import fake_pmu

SECOND = 1_000_000


def requests(box, way, microseconds, seconds=1):
    return box.compile("requests.c"), way, microseconds, int(seconds * SECOND / microseconds)


def accepting(stacks):
    """The share of accept_request() in the program's own work, which is 20."""
    accept, handle = (stacks.through(f"{verb}_request").total() for verb in ("accept", "handle"))
    return 100 * accept / (accept + handle)


@pytest.mark.statistical
@pytest.mark.parametrize("kernel", ["this", "old"])
@pytest.mark.parametrize("way", ["threads", "forks", "nested"])
def test_a_thread_that_hands_out_requests_gets_its_share(box, way, kernel):
    options = fake_pmu(box, "old") if kernel == "old" else {}
    stacks = box.record(*requests(box, way, 2000, 0.6), hz=2000, **options)
    assert accepting(stacks) == pytest.approx(20, abs=7)


@pytest.mark.statistical
def test_so_it_does_in_a_process_that_was_attached_to(box):
    program = box.start(*requests(box, "nested", 2000, 100))
    box.jitscope("record", "-F", 2000, "-d", 1.5, "-p", program.pid)
    assert accepting(box.stacks()) == pytest.approx(20, abs=7)


@pytest.mark.statistical
@pytest.mark.parametrize("engine", ["perf", "ptrace"])
def test_wall_time_has_the_runs_and_the_sleeps_of_short_threads(box, engine):
    flags = ("--wall", "--engine", engine)
    stacks = box.record(*requests(box, "sleepers", 6000, 0.6), hz=1000, flags=flags)
    assert accepting(box.stacks("--state", "running")) == pytest.approx(20, abs=7)
    slept = float(box.recorded.stdout)
    assert stacks.through("await_reply").total() == pytest.approx(slept, rel=0.25)


@pytest.mark.statistical
@pytest.mark.parametrize("way", ["threads", "forks", "unawaited"])
def test_threads_shorter_than_a_period_are_unsampled_and_the_advised_rate_sees_them(box, way):
    command = requests(box, way, 750, 0.5)
    assert box.record(*command, hz=1000).through("handle_request").total() < 50
    info = box.json("info")
    assert 0.3 < info["unsampled_seconds"] < 0.6
    assert info["unsampled_kernel_seconds"] < 0.4 * info["cpu_seconds"]
    hz = info["sufficient_hz"]
    assert f"-F {hz}" in box.recorded.stderr

    stacks = box.record(*command, hz=hz)
    assert stacks.through("handle_request").total() + box.json("info")["lost"] > 0.6 * 0.4 * hz


@pytest.mark.statistical
def test_the_kernel_time_of_a_childs_short_threads_is_not_called_unsampled(box):
    box.record("sh", "-c", '"$@"; true', "sh", *requests(box, "kernel", 3000), hz=1000)
    info = box.json("info")
    assert info["unsampled_kernel_seconds"] > 0.65
    assert info["unsampled_seconds"] < 0.15 * info["cpu_seconds"]


@pytest.mark.statistical
def test_the_ptrace_engine_counts_children_that_it_never_saw(box):
    command = requests(box, "forks", 300, 0.6)
    box.record("sh", "-c", '"$@"; times', "sh", *command, hz=1000, flags=("--engine", "ptrace"))
    used = sum(float(word[2:-1]) for word in box.recorded.stdout.split()[1:])
    info = box.json("info")
    assert info["cpu_seconds"] == pytest.approx(used, abs=0.06)
    assert info["unsampled_seconds"] == pytest.approx(used - info["samples"] / 1000, abs=0.06)
