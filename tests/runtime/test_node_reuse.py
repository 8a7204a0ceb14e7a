"""V8 moves objects, and gives the addresses of dead ones to others, while we read it late."""

import re

import pytest

from support import node as nodes
from support.lag import await_exit, await_idle, stopped
from support.sandbox import stall

HOSTS = 7
# Flags, functions between two full collections, and steps of each.
LOADS = {
    "scavenges": ([], 10**9, 20000),
    "full collections": ([], 1, 300000),
    "both": ([], 5, 20000),
    "compaction": (["--stress-compaction"], 20, 50000),
}


def is_misnamed(stack):
    text = ";".join(stack)
    guests = {int(number) for number in re.findall(r"(?:outer|inner)(\d{7})", text)}
    hosts = {int(number) for number in re.findall(r"host(\d)", text)}
    return len(guests) > 1 or len(hosts | {guest % HOSTS for guest in guests}) > 1


def start(box, node, load, milliseconds):
    flags, rounds, steps = LOADS[load]
    command = [node, "--expose-gc", "--max-semi-space-size=1", *flags, box.copy("node/churn.js")]
    recorder = box.start_jitscope("record", "-F", 4000, "--", *command, milliseconds, rounds, steps)
    return recorder, int(recorder.stdout.readline())


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize("version", nodes.ALL)
def test_a_recorder_that_stalls_gives_no_wrong_name(box, optional_runtime, version, load):
    recorder, _ = start(box, nodes.find(version, optional_runtime), load, 800)
    await_idle(recorder)
    stall(recorder, 8, 0.005, 0.04)
    assert recorder.wait() == 0
    stacks = box.stacks()
    assert stacks.through("host?*") and not stacks.where(is_misnamed)


@pytest.mark.statistical
@pytest.mark.parametrize("version", nodes.FEW)
def test_closures_that_have_moved_keep_their_names(box, optional_runtime, version):
    recorder, _ = start(box, nodes.find(version, optional_runtime), "scavenges", 600)
    assert recorder.wait() == 0
    hosted = box.stacks().through("host?*")
    assert hosted.share("outer*", "inner*") > 50 and hosted.percent(hosted.unknown()) < 5


def test_what_ran_after_the_last_reading_is_unknown_and_the_user_is_told(box):
    recorder, pid = start(box, "node", "full collections", 1200)
    await_idle(recorder)
    with stopped(recorder):
        await_exit(pid)
    assert "Node ended before jitscope had caught up" in recorder.communicate()[1]
    stacks = box.stacks()
    assert stacks.unknown().total() > 20 and not stacks.where(is_misnamed)


def test_workers_that_follow_each_other_keep_their_own_names(box):
    """Each gets the addresses of the last one's heap and code."""
    script = """
        (function next(n) {
          const loop = `for (let i = 0; i < 3e7; i++);`;
          const code = `(function work${n}() { ${loop} })()`;
          if (n < 8) new worker_threads.Worker(code, { eval: true, name: `worker ${n}` })
            .on("exit", () => next(n + 1));
        })(0)"""
    recorder = box.start_jitscope("record", "-F", 4000, "--", "node", "-e", script)
    stall(recorder, 8, 0.005, 0.04)
    assert recorder.wait() == 0
    found = {
        n: box.stacks("--thread", f"worker {n}", status=None).through("work? *") for n in range(8)
    }
    assert any(found.values())
    assert all(stacks.through(f"work{n} *") == stacks for n, stacks in found.items())
