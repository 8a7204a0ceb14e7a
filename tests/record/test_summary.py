"""What record, info and report say of a profile's quality, and that each cure they offer works."""

import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import node
from support.sandbox import attach, stall

NO_TABLES = ("-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
TOY = "perf_files/toy_jit.c"


def shortfall(box, kind):
    """It, or None. `record`, `info` and `report` must all tell of it, with its cure."""
    found = {each["kind"]: each for each in box.json("info")["shortfalls"]}.get(kind)
    if found:
        line = "; ".join(filter(None, [found["text"], found["cure"]]))
        assert line in box.recorded.stderr
        assert line in box.jitscope("info").stdout
        assert line in box.jitscope("report").stdout
    return found


def share(box, key):
    info = box.json("info")
    return info[key] / info["samples"]


def play(box, *scene):
    box.record(box.compile(TOY), *scene)
    Path(f"/tmp/perf-{int(box.recorded.stdout)}.map").unlink(missing_ok=True)


def test_the_counts_of_known_stacks(box):
    box.path("a.folded").write_text(
        "main;a 60\nmain;[unknown 0x10];a 25\n[truncated];a 10\n[truncated];[unknown 0x10] 5\n"
    )
    info = box.json("info", "a.folded")
    assert (info["whole_named_stacks"], info["complete_stacks"]) == (60, 85)
    assert {each["kind"]: each["share"] for each in info["shortfalls"]} == {
        "truncated": 0.15,
        "unknown": 0.3,
    }
    assert box.jitscope("report", "a.folded").stdout.startswith(
        "60.0% of stacks are whole and named"
    )
    assert re.search(r"\n\nWhole and named +60.0%", box.jitscope("info", "a.folded").stdout)


@pytest.mark.parametrize("variant", ["silent", "map", "map-at-exit", "dump-at-exit"])
def test_record_leads_with_the_share_that_the_file_has(box, variant):
    play(box, "reuse", variant)
    said = re.match(r"jitscope: (\S+ of stacks are whole and named)", box.recorded.stderr)[1]
    assert said in box.jitscope("report").stdout
    if variant == "silent":
        assert share(box, "whole_named_stacks") < 0.05 < 0.95 < share(box, "complete_stacks")
        assert "perf map or jitdump" in shortfall(box, "unknown")["cure"]
    else:
        assert share(box, "unknown_stacks") < 0.01


def test_a_jitdump_cures_ambiguous_names(box):
    play(box, "reuse", "map-at-exit")
    assert "write a jitdump" in shortfall(box, "ambiguous")["cure"]
    play(box, "reuse", "dump-at-exit")
    assert not shortfall(box, "ambiguous")


def test_unwind_tables_cure_guesses(box):
    box.record(box.compile("shares.c", *NO_TABLES), 200)
    flag = re.search(r"-f[\w-]+", shortfall(box, "guessed")["cure"])[0]
    box.record(box.compile("shares.c", *NO_TABLES, flag), 200)
    assert not shortfall(box, "guessed")


def test_debug_symbols_cure_functions_without_names(box):
    program = box.copy(box.compile("shares.c"))
    subprocess.run(["objcopy", "--only-keep-debug", program, box.path("shares.debug")], check=True)
    strip = ["objcopy", "--strip-all", "--add-gnu-debuglink=shares.debug", program]
    subprocess.run(strip, cwd=box.folder, check=True)
    box.path("shares.debug").rename(box.path("uninstalled"))
    box.record(program, 200)
    assert shortfall(box, "no_symbol")["share"] > 0.9
    box.path("uninstalled").rename(box.path("shares.debug"))
    box.record(program, 200)
    assert not shortfall(box, "no_symbol")


def test_ptrace_cures_kernel_time(box):
    copy = ("dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=200000", "status=none")
    box.record(*copy, hz=1000)
    flag = re.search(r"--engine \w+", shortfall(box, "kernel")["cure"])[0]
    stacks = box.record(*copy, hz=1000, flags=flag.split())
    assert not shortfall(box, "kernel")
    assert stacks.share("*read") > 50


def test_ptrace_cures_deep_stacks_that_could_not_be_captured(box):
    """A recorder that is held up for most of the time cannot take them at their moment."""
    command = (box.compile("deep.c"), 100, 1000, 20000, 20000, 500)
    recorder = box.start_jitscope("record", "-F", 100, "--", *command)
    stall(recorder, 12, 0.04, 0.05)
    box.recorded = subprocess.CompletedProcess([], 0, *recorder.communicate())
    flag = re.search(r"--engine \w+", shortfall(box, "truncated")["cure"])[0]
    stacks = box.record(*command, hz=1000, flags=flag.split())
    assert stacks.through("*_leaf").share("_start", "main") == 100


def test_a_lower_rate_cures_lost_samples(box):
    program = box.start(box.compile("deep.c"), 20, 1000, 10**6, 10**6, 100_000)

    def lost_to_a_stall(hz):
        recorder = attach(box, program, "-F", hz)
        recorder.send_signal(signal.SIGSTOP)
        time.sleep(0.7)
        recorder.send_signal(signal.SIGCONT)
        recorder.terminate()
        box.recorded = subprocess.CompletedProcess([], 0, *recorder.communicate())
        return shortfall(box, "lost")

    assert "lower rate" in lost_to_a_stall(8192)["cure"]
    assert not lost_to_a_stall(2)


def test_pythons_c_frames_do_not_pass_for_its_script(box, optional_runtime):
    python, script = optional_runtime("python/bin/python3"), box.copy("python/calls.py")
    off = ["--runtime-option=python.functions=off"]
    box.record(python, script, flags=off)
    assert share(box, "whole_named_stacks") < 0.2 < 0.99 < share(box, "complete_stacks")
    flag = re.search(r"-X \w+", shortfall(box, "missing_script")["cure"])[0]
    box.record(python, *flag.split(), script, flags=off)
    for pid in box.recorded.stdout.split():
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    assert share(box, "whole_named_stacks") > 0.9


def test_nodes_interpreter_does_not_pass_for_its_script(box):
    if node.is_18(box):
        pytest.skip("Debian's Node has no symbols for its interpreter")
    script = ["--jitless", "-e", "for (let i = 0; i < 3e7; i++);"]
    box.record("node", *script, flags=("--runtime-option", "node.flags=environment"))
    (cure,) = re.findall(r"node.flags=\w+", shortfall(box, "missing_script")["cure"])
    box.record("node", *script, flags=("--runtime-option", cure))
    assert share(box, "whole_named_stacks") > 0.9


def test_node_is_not_offered_the_flags_that_it_has(box):
    box.record("node", "--no-opt", "--no-sparkplug", "-e", "for (let i = 0; i < 3e6; i++);")
    assert "--interpreted-frames-native-stack" not in box.recorded.stderr


@pytest.mark.parametrize(
    ("command", "lack"),
    [
        (("perl", "-e", "$x += $_ for 1 .. 1e7"), "Perl's subroutines"),
        (("luajit", "-e", "local x = 0 for i = 1, 2e8 do x = x + i end"), "Lua's callers"),
    ],
    ids=["perl", "luajit"],
)
def test_an_interpreter_that_we_cannot_read_is_said_to_be_so(box, command, lack):
    box.record(*command, flags=["--runtime-option=luajit.callers=off"])
    assert lack in shortfall(box, "missing_script")["text"]
    assert share(box, "whole_named_stacks") < 0.2
