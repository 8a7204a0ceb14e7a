""".NET, with no settings from the user."""

import re
from pathlib import Path

import pytest

from support import dotnet
from support.dotnet import ENVIRONMENT

WAYS = ("Heavy", "Light")
LEAVE_ALONE = ["--runtime-option=dotnet.dump=off"]


@pytest.fixture(scope="module")
def program(module_box, optional_runtime):
    return dotnet.build(module_box, optional_runtime, "dotnet/Program.cs")


def test_methods_are_named_in_whole_stacks(box, program):
    box.run("mkdir", "tmp")
    stacks = box.record(*program, env={**ENVIRONMENT, "TMPDIR": str(box.path("tmp"))})
    assert box.recorded.stdout == box.run(*program, env=ENVIRONMENT).stdout
    assert stacks.percent(stacks.whole()) >= 98
    assert stacks.percent(stacks.unknown()) < 1
    spin = stacks.ending("Program::Spin").whole()
    heavy, light = (spin.ending("Program::Main", f"Program::{way}", "*") for way in WAYS)
    assert heavy and light and spin.percent(heavy + light) > 99
    assert {"tier0", "precompiled", "optimized"} <= {
        function["tier"] for function in box.json("code")["functions"]
    }
    assert not box.json("info")["warnings"]
    assert not list(box.path("tmp").iterdir())


@pytest.mark.statistical
def test_callers_have_their_shares(box, program):
    spin = box.record(*program, env=ENVIRONMENT).ending("Program::Spin").whole()
    assert [spin.share(f"Program::{way}") for way in WAYS] == pytest.approx([75, 25], abs=3)


def test_the_users_own_settings_stand(box, program):
    env = {**ENVIRONMENT, "DOTNET_PerfMapEnabled": "3"}
    assert box.record(*program, env=env).share("Program::Main", "Program::Spin") > 50
    Path(f"/tmp/perf-{box.json('code')['functions'][0]['pid']}.map").unlink()


@pytest.mark.statistical
def test_without_a_dump_stacks_are_still_whole(box, program):
    stacks = box.record(*program, env=ENVIRONMENT, flags=LEAVE_ALONE)
    assert stacks.percent(stacks.whole()) >= 95


def test_without_a_dump_the_summary_says_what_to_set_and_that_works(box, program):
    stacks = box.record(*program, env=ENVIRONMENT, flags=LEAVE_ALONE)
    assert stacks.whole() and not stacks.through("Program::Main")

    cure = re.search(r"start it with ((?:DOTNET_\w+=\w+ ?)+)", box.recorded.stderr)[1]
    variables = dict(word.split("=") for word in cure.split())
    process = start_for_ever(box, program, **variables)
    box.jitscope("record", "-F", 2000, "-d", 0.3, "-p", process.pid)
    process.kill()
    Path(f"/tmp/jit-{process.pid}.dump").unlink()
    assert box.stacks().whole().through("Program::Main", "Program::Heavy", "Program::Spin")
    assert not box.warnings()


def start_for_ever(box, program, **variables):
    process = box.start(*program, "for ever", env={**ENVIRONMENT, **variables})
    process.stdout.readline()
    return process


def test_attaching_names_methods_through_the_socket_again_and_again(box, program):
    box.run("mkdir", "tmp")
    process = start_for_ever(box, program, TMPDIR=str(box.path("tmp")))
    for _ in range(2):
        box.jitscope("record", "-F", 2000, "-d", 0.2, "-p", process.pid)
        assert box.stacks().whole().through("Program::Main", "Program::Heavy", "Program::Spin")
        assert not box.warnings()
    tiers = {row["name"]: row["tier"] for row in box.json("code")["functions"]}
    assert tiers["Program::Spin"] == "optimized" and "precompiled" in tiers.values()
    assert "imul" in box.jitscope("annotate", "Program::Spin").stdout
    assert "Program::Main" in box.jitscope("stack", process.pid).stdout
    assert process.poll() is None


def test_without_a_socket_attaching_says_what_to_set(box, program):
    process = start_for_ever(box, program, DOTNET_EnableDiagnostics_IPC="0")
    box.jitscope("record", "-d", 0.1, "-p", process.pid)
    assert "diagnostics socket" in box.warnings() and "DOTNET_PerfMapEnabled" in box.warnings()
