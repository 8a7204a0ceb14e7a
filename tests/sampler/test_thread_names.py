"""Threads that change their names, and the names of processes."""

import os
from textwrap import dedent

import pytest

from support.java import classes, home
from support.sandbox import PROGRAMS

ENGINES = ("perf", "ptrace")


def names(box, by):
    rows = box.json("report", "--by", by)[{"thread": "threads", "process": "processes"}[by]]
    return [row["name"] for row in rows]


@pytest.mark.parametrize("engine", ENGINES)
def test_each_name_of_a_thread_gets_its_own_samples(box, engine):
    box.record(box.compile("renames/renames.c"), "tasks", hz=2000, flags=("--engine", engine))
    stacks = box.stacks("--threads")
    for task in ("import", "export"):
        # The ptrace engine reads the name a moment before the thread stops.
        assert stacks.through(task).share(f"?{task}ing *") >= (100 if engine == "perf" else 90)
    assert [name for name in names(box, "thread") if "port" in name] in (
        ["importing", "exporting"],
        ["exporting", "importing"],
    )
    assert box.json("info")["thread_count"] <= 2
    assert names(box, "process") == ["renames"]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_thread_that_only_sleeps_has_its_names(box, engine):
    box.record(
        box.compile("renames/renames.c"), "sleeps", hz=1000, flags=("--wall", "--engine", engine)
    )
    stacks = box.stacks("--threads").through("sleeps")
    assert stacks.share("?napping *") > 35 and stacks.share("?dozing *") > 35


@pytest.mark.parametrize("engine", ENGINES)
def test_java_threads_have_their_long_names_in_turn(box, engine):
    command = (home(17) / "bin/java", "-cp", classes(box.toolbox, PROGRAMS / "renames"), "Renames")
    box.record(*command, hz=1000, flags=("--engine", engine))
    stacks = box.stacks("--threads")
    for task in ("import", "export"):
        name = f"?order-pool-worker-{task}ing-orders *"
        assert stacks.through(f"Renames.{task}Orders").share(name) > 80, stacks
    assert names(box, "process") == ["java"]


def test_a_name_of_a_threads_first_instants_is_not_listed(box):
    stacks = box.record(box.compile("renames/renames.c"), "late")
    assert stacks.through("late").total() > stacks.through("import").total()
    assert box.stacks("--threads").through("late").share("?worker *") == 100


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("way", ["main", "forks"])
def test_a_process_is_named_after_its_program(box, way, engine):
    command = ("sh", "-c", 'exec "$@"', "sh", box.compile("renames/renames.c"), way)
    box.record(*command, flags=("--engine", engine))
    assert set(names(box, "process")) == {"renames"}


def test_so_is_one_whose_first_thread_was_renamed_before_we_attached(box):
    script = """
        open("/proc/self/comm", "w").write("a-task")
        print(flush=True)
        while True: pass
    """
    program = box.start("/usr/bin/python3", "-c", dedent(script))
    program.stdout.readline()
    box.jitscope("record", "-d", 0.3, "-p", program.pid)
    assert names(box, "thread") == ["a-task"]
    assert names(box, "process") == [os.path.basename(os.path.realpath("/usr/bin/python3"))]
