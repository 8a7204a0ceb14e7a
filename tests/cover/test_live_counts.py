"""`cover --counts` gives exact counts in a live process, and leaves it as it was."""

import os
import signal
from pathlib import Path

import pytest

from support.coverage import entries, instrument, library_of, line_counts, modules
from support.editing import Program, bitcode, jvm
from support.machine import pick
from support.sandbox import PROGRAMS, wait_until

SOURCES = PROGRAMS / "coverage"
ARM, BREADTH = pytest.mark.arm64, pytest.mark.breadth
CALLS = 1000


def native(box):
    return [box.compile("coverage/counted.c")]


def lli(box):
    return ["lli", "-jit-kind=orc", bitcode(box.toolbox, SOURCES / "counted.c")]


def hotspot(version, tier):
    flags = ["-Xmn2m", "-XX:-UseOnStackReplacement"]
    return lambda box: jvm(box, version, tier, *flags, main="Counted", sources=SOURCES)


def ours(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("memfd:jitscope-")


def start_counting(box, program, pattern, versions=1):
    cover = box.start_jitscope("cover", "--counts", "--only", pattern, "-p", program.pid)
    wait_until(lambda: program.mappings() >= versions or cover.poll() is not None)
    assert cover.poll() is None, cover.stderr.read()
    return cover


def stop_counting(cover):
    cover.send_signal(signal.SIGINT)
    assert cover.wait() == 0, cover.stderr.read()


def line_with(source, words):
    lines = (SOURCES / source).read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if words in line)


def instructions(box, pattern, *files):
    return [
        (row["count"], row.get("taken"), row.get("not_taken"), row["text"])
        for function in box.json("annotate", *files or ["coverage.jitscope"], pattern)["functions"]
        for row in function["instructions"]
    ]


@pytest.mark.parametrize(
    "start",
    [
        pytest.param(native, id="native", marks=ARM),
        pytest.param(lli, id="llvm"),
        pytest.param(hotspot(17, "C2"), id="17-C2", marks=ARM),
        pytest.param(hotspot(25, "C1"), id="25-C1", marks=BREADTH),
        pytest.param(hotspot(25, "C2"), id="25-C2", marks=BREADTH),
        pytest.param(hotspot(8, "C2"), id="8-C2", marks=BREADTH),
    ],
)
def test_counts_of_several_threads_are_the_known_ones(box, start):
    command = start(box)
    program = Program(box, command)
    is_java = command[-1] == "Counted"
    cover = start_counting(box, program, "Counted.sift" if is_java else "sift")
    assert [program.ask("4"), program.ask("4")] == ["0", "0"]
    stop_counting(cover)
    assert (ours(program.pid), program.ask("4")) == (0, "0")

    (module,) = modules(box).values()
    assert sum(function["entries"] or 0 for function in module["functions"]) == 8 * CALLS
    assert not module["inexact"]
    rows = instructions(box, "*sift")
    calls = [count for count, _, _, text in rows if text.startswith(("call", "bl")) and count]
    # C1 also makes calls, once each, for the method handle.
    assert (
        sum(count for count in calls if count != 8 * CALLS or "Level=1" not in str(command))
        == 3 * 8 * CALLS
    )
    ways = [row[:3] for row in rows if None not in row]
    assert ways and all(count == taken + not_taken for count, taken, not_taken in ways)
    if not is_java:
        lines = line_counts(box, "counted.c")
        assert lines[line_with("counted.c", "one pass in ten")] == 3 * 8 * CALLS
        # A line counts as its busiest block, and for AArch64 GCC copies this one into both ways.
        busiest = pick(x86_64=30, aarch64=27 if start is native else 30)
        assert lines[line_with("counted.c", "every pass")] == busiest * 8 * CALLS


def test_counting_goes_on_after_recompilation(box):
    program = Program(box, hotspot(17, "C2")(box))
    cover = start_counting(box, program, "Counted.sift")
    program.ask("2")
    program.ask("retire")

    wait_until(lambda: program.mappings() == 2)
    assert program.ask("3") == "0"
    stop_counting(cover)
    counts = sorted(f["entries"] for f in modules(box)["Java"]["functions"] if f["entries"])
    assert (
        counts[0] == 2 * CALLS and 3 * CALLS <= counts[-1] < 3 * CALLS + 30_000 and len(counts) == 2
    )


@BREADTH
def test_every_count_in_a_real_library_equals_that_of_instrument(box):
    name, path = library_of(box, "sqlite3", "libsqlite3")
    instrument(box, path, "--counts", name=name)
    script = "create table t(a, b); insert into t select value, value * 7919 % 1000 from "
    script += "generate_series(1, 3000); create index i on t(b); select sum(a) from t where b < 99"
    command = ["sqlite3", ":memory:", script]
    env = {"LD_LIBRARY_PATH": str(box.path("covered")), "JITSCOPE_COVERAGE": "whole.jitscope"}
    answer = box.run(*command, env=env).stdout
    choice = ["--library", "libsqlite3", "--only", "sqlite3Vdbe*", "--only", "sqlite3Btree*"]
    assert box.jitscope("cover", "--counts", *choice, "--", *command).stdout == answer

    (whole,), (live,) = modules(box, "whole.jitscope").values(), modules(box).values()
    known = {block["address"]: block for block in whole["blocks"]}
    pairs = [(block, known.get(block["address"])) for block in live["blocks"]]
    pairs = [pair for pair in pairs if pair[1] and pair[0]["size"] == pair[1]["size"]]
    assert sum(block["count"] > 0 for block, _ in pairs) > 500
    assert [
        pair for pair in pairs if any(pair[0][key] not in (None, pair[1][key]) for key in pair[0])
    ] == []
    assert len(live["unknown_blocks"]) < len(live["blocks"]) / 20


@ARM
def test_a_thread_in_an_endless_loop_is_counted_and_let_go_unharmed(box):
    program = Program(box, native(box))
    program.ask("spin")
    for _ in range(5):
        box.jitscope("cover", "--counts", "--only", "spin", "-p", program.pid, "-d", 0.05)
        (module,) = modules(box).values()
        counts = sorted(block["count"] for block in module["blocks"])
        assert counts[0] == 0 and counts[-1] > 100 and not module["inexact"]
        assert entries(module) == {"spin": 0}
        assert (ours(program.pid), program.ask("0")) == (0, "0")


def test_a_kill_leaves_the_program_right_and_the_next_run_clears_up(box):
    program = Program(box, native(box))
    cover = start_counting(box, program, "sift")
    worker = Path(f"/proc/{cover.pid}/task/{cover.pid}/children").read_text()
    os.kill(int(worker), signal.SIGKILL)
    cover.wait()
    assert program.ask("4") == "0"
    box.jitscope("cover", "--counts", "--only", "sift", "-p", program.pid, "-d", 0.05)
    assert (program.mappings(), program.ask("4")) == (0, "0")


def test_a_process_with_few_addresses_counts_atomically(box):
    program = Program(box, ["prlimit", "--as=4000000000", *native(box)])
    cover = start_counting(box, program, "sift")
    assert program.ask("4") == "0"
    stop_counting(cover)
    assert entries(modules(box)["counted"]) == {"sift": 4 * CALLS}


def test_a_recording_meanwhile_gives_the_time_for_each_execution(box):
    program = Program(box, native(box))
    cover = start_counting(box, program, "spin")
    program.ask("spin")
    box.jitscope("record", "-F", 2000, "-d", 0.3, "-p", program.pid)
    stop_counting(cover)
    stacks = box.stacks().ending("spin")
    assert stacks.total() > 20 and stacks.whole().total() == stacks.total()
    both = ["coverage.jitscope", "profile.jitscope", "spin"]
    (function,) = box.json("annotate", *both)["functions"]
    rows = [row for row in function["instructions"] if row.get("block_seconds_each")]
    spent = sum(row["count"] * row["block_seconds_each"] for row in rows)
    assert spent == pytest.approx(stacks.total() / 2000, rel=0.02)
    assert "each time for this block" in box.jitscope("annotate", *both).stdout


def test_more_threads_than_instrument_has_lanes_for_lose_no_count(box):
    copy, _ = instrument(box, native(box)[0], "--counts")
    assert box.run(copy, input="300\n").stdout == "ready\n0\n"
    module = modules(box)["counted"]
    assert (entries(module)["sift"], entries(module)["rare"]) == (300 * CALLS, 900 * CALLS)
    assert not module["inexact"]


def test_what_cannot_be_counted_is_said(box):
    assert "--only" in box.refusal("cover", "--counts", "--", "true", status=2)
    assert "--library" in box.refusal("cover", "--counts", "--only", "absent", "--", "true")
