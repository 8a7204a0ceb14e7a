"""`record -e lock`, and what `stack` says of locks, on programs that time their own waits."""

import pytest

from support import java, rounds
from support.sandbox import wait_until

breadth, statistical, arm64 = pytest.mark.breadth, pytest.mark.statistical, pytest.mark.arm64
LOCK, HOLDER = ("--event", "lock"), ("--event", "holder")
REENTRANT = "java.util.concurrent.locks.ReentrantLock$NonfairSync"
KINDS = {"monitor": ("takeMonitor", "Contends$Ledger"), "lock": ("takeLock", REENTRANT)}


def contend(box, version, kind, milliseconds, *flags):
    program = rounds.start(box, *java.java(box, version, *flags, "Contends", kind, milliseconds))
    return rounds.record_round(box, program, "-e", "cpu,lock")


@statistical
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("version", [11, 17, 21, 25])
def test_a_java_lock_has_its_time_and_its_holders_function(box, version, kind):
    waited = contend(box, version, kind, 1500)
    waits, (site, _) = box.stacks(*LOCK), KINDS[kind]
    assert waits.total() == pytest.approx(waited, rel=0.1)
    assert waits.share("java.lang.Thread.run", f"Contends.{site}") > 90
    holders = box.stacks(*HOLDER)
    assert holders.share("Contends.holding") > 60 and holders.share("Contends.outside") < 10


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("version", "flag"),
    [
        pytest.param(17, "-XX:+UseSerialGC", marks=arm64),
        pytest.param(8, "-Xint", marks=breadth),
        pytest.param(25, "-XX:+UseZGC", marks=breadth),
        pytest.param(27, "-XX:+UseShenandoahGC", marks=breadth),
    ],
)
def test_idle_threads_are_left_out_and_the_class_is_the_locks(box, version, flag, kind):
    contend(box, version, kind, 300, flag)
    waits, (site, name) = box.stacks(*LOCK, "--threads"), KINDS[kind]
    assert not waits.through("?on a *")
    assert waits.through(f"Contends.{site}").ending(name)
    assert not waits.through(f"Contends.{site}").ending(*{c for _, c in KINDS.values()} - {name})


@statistical
@pytest.mark.parametrize("mode", ["spinning", "sleeping"])
def test_a_pthread_mutex_has_its_time_and_its_holders_function(box, mode):
    program = rounds.start(box, box.compile("mutexes.c"), mode, 1000)
    waited = rounds.record_round(box, program, "-e", "lock")
    waits = box.stacks()
    assert waits.total() == pytest.approx(waited, rel=0.1)
    assert waits.share("take_turns", "*pthread_mutex_lock*", "pthread_mutex_t") > 95
    assert box.stacks(*HOLDER).share("take_turns", "holding") > 60


@arm64
@pytest.mark.parametrize("engine", ["perf", "ptrace"])
def test_a_launched_programs_idle_threads_wait_for_no_mutex(box, engine):
    command = (box.compile("mutexes.c"), "sleeping", 500)
    waits = box.record(*command, hz=1000, flags=["-e", "lock", "--engine", engine], input="\n")
    assert waits.through("take_turns").ending("pthread_mutex_t")
    assert not waits.through("idle_on_*")


def test_no_waiting_is_an_answer(box):
    box.record("sleep", 0.05, flags=["-e", "cpu,lock"])
    assert "no thread was seen to wait" in box.recorded.stderr
    assert "0.0 ms of waiting" in box.jitscope("report", *LOCK).stdout


def waits_by_name(snapshot):
    names = {thread["tid"]: thread["name"] for thread in snapshot["threads"]}
    waits = {
        thread["name"]: (wait["class"], names.get(wait["holder"]))
        for thread in snapshot["threads"]
        if (wait := thread["waits_for"])
    }
    return waits, [{names[tid] for tid in cycle} for cycle in snapshot["deadlocks"]]


@pytest.mark.parametrize(
    ("version", "flags"),
    [
        pytest.param(17, [], marks=arm64),
        (25, []),
        pytest.param(8, [], marks=breadth),
        pytest.param(11, [], marks=breadth),
        pytest.param(21, ["-XX:+UnlockExperimentalVMOptions", "-XX:LockingMode=2"], marks=breadth),
        pytest.param(24, ["-XX:LockingMode=1"], marks=breadth),
        pytest.param(27, ["-XX:+UseZGC"], marks=breadth),
    ],
)
def test_stack_names_the_holders_of_java_locks_and_their_deadlock(box, version, flags):
    program = rounds.start(box, *java.java(box, version, *flags, "Contends", "deadlock", 0))
    waits, deadlocks = waits_by_name(box.json("stack", program.pid))
    assert waits == {
        "first": ("Contends$Journal", "second"),
        "second": (REENTRANT, "third"),
        "third": ("Contends$Ledger", "first"),
        "bystander": ("Contends$Journal", "second"),
    }
    assert deadlocks == [{"first", "second", "third"}]


@pytest.mark.parametrize(
    "wrapper",
    [[], ["unshare", "--map-root-user", "--pid", "--kill-child"]],
    ids=["plain", "in-a-namespace"],
)
def test_stack_names_a_deadlock_of_pthread_mutexes(box, wrapper):
    program = rounds.start(box, *wrapper, box.compile("mutexes.c"), "deadlock", 0)
    pid = box.run("pgrep", "-P", program.pid).stdout.strip() if wrapper else program.pid
    wait_until(lambda: box.json("stack", pid)["deadlocks"])
    waits, deadlocks = waits_by_name(box.json("stack", pid))
    assert waits == {"first": ("pthread_mutex_t", "second"), "second": ("pthread_mutex_t", "first")}
    assert deadlocks == [{"first", "second"}]
    text = box.jitscope("stack", pid).stdout
    assert "Deadlock:" in text and text.count("held by thread") == 4


def test_contention_is_no_deadlock(box):
    program = rounds.start(box, box.compile("mutexes.c"), "sleeping", 60_000)
    program.stdin.write("\n")
    program.stdin.flush()
    snapshots = []

    def has_seen_a_holder():
        snapshots.append(box.json("stack", program.pid))
        return any(holder for _, holder in waits_by_name(snapshots[-1])[0].values())

    wait_until(has_seen_a_holder)
    assert not any(snapshot["deadlocks"] for snapshot in snapshots)
