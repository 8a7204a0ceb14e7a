"""Runtimes that name their code only when they are told to."""

import re
from pathlib import Path

import pytest

HZ = 2000
NAMES = {"escript": "split:{}/*", "mono": "Split:{}"}


@pytest.fixture(params=["escript", pytest.param("mono", marks=pytest.mark.breadth)])
def command(request, box):
    if request.param == "escript":
        return ["escript", box.copy("split/split.erl")]
    box.run("mcs", box.copy("split/Split.cs"))
    return ["mono", "Split.exe"]


def perf_files(box):
    pids = {row["pid"] for row in box.json("report", "--by", "process")["processes"]}
    paths = [
        Path(f"/tmp/{name}") for pid in pids for name in (f"perf-{pid}.map", f"jit-{pid}.dump")
    ]
    return [path for path in paths if path.exists()]


def through(stacks, command, *names):
    return stacks.through(*(NAMES[command[0]].format(name) for name in names))


def test_a_launch_names_the_functions_and_changes_nothing_else(box, command):
    stacks = box.record(*command, hz=HZ)
    assert box.recorded.stdout == box.run(*command).stdout and not perf_files(box)
    assert through(stacks, command, "outer", "hot_a")
    assert "ELF" not in box.warnings()


@pytest.mark.breadth
def test_behind_a_script_the_summary_gives_the_switch_and_that_works(box, command):
    hidden = ["sh", "-c", 'exec "$@"', "sh", *command]
    assert not through(box.record(*hidden, hz=HZ), command, "outer")
    name, value = re.search(r"no names; start it with (\w+)='?([^'\n]+)", box.warnings()).groups()
    stacks = box.record(*command, hz=HZ, env={name: value})
    left = perf_files(box)
    for path in left:
        path.unlink()
    assert left and through(stacks, command, "outer", "hot_a")


def test_an_erlang_without_a_jit_gets_no_switch(box):
    box.run("mkdir", "-p", "bin", "erts-1/bin")
    box.path("erts-1/bin/beam.smp").write_text("an emulator that refuses +JPperf")
    box.path("bin/erl").write_text('#!/bin/sh\necho "flags: $ERL_FLAGS"')
    box.path("bin/erl").chmod(0o755)
    assert box.jitscope("record", "--", "bin/erl").stdout == "flags: \n"
    box.path("erts-1/bin/beam.smp").write_text("one that writes /tmp/perf-%i.map")
    assert box.jitscope("record", "--", "bin/erl").stdout == "flags: +JPperf map\n"
    off = "--runtime-option=switches=off"
    assert box.jitscope("record", off, "--", "bin/erl").stdout == "flags: \n"
