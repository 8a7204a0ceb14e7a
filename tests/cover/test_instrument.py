"""`instrument` on programs with known answers, and on bad input."""

import json
import random
import re
import signal

import pytest

from support import machine
from support.coverage import entries, instrument, line_counts, modules

WORKERS = 2 * 4
KNOWN = {
    "tick": WORKERS * 1_000_000,
    "thrower": WORKERS * 700,
    "cleaned": WORKERS * 700,
    "caught": WORKERS * 175,
    "survived": WORKERS * 525,
    "case_two": WORKERS * 200,
    "after_fork": 2 * 5_000_000,
    "label_one": 4,
    "handled": 1,
    "escaped": 1,
    "main": 1,
    "never": 0,
}
BUILDS = {
    "pie": (
        "g++",
        "-fcf-protection" if machine.ARCH == "x86_64" else "-mbranch-protection=standard",
    ),
    "fixed": ("g++", "-no-pie", "-fno-pie"),
    "static": ("g++", "-static"),
    "clang": ("clang++", "-gdwarf-4"),
}


def known_program(box, build="pie"):
    compiler, *flags = BUILDS[build]
    return box.compile("coverage/known.cpp", *flags, compiler=compiler)


@pytest.mark.parametrize(
    "build", [pytest.param("pie", marks=pytest.mark.arm64), "fixed", "static", "clang"]
)
def test_threads_exceptions_and_a_fork_give_exact_counts(box, build):
    program = known_program(box, build)
    copy, _ = instrument(box, program, "--counts")
    result = box.run(copy, status=3)
    assert (result.stdout, result.stderr) == ("child: 7\n", "")
    counted = modules(box)["known"]
    assert {name: entries(counted)[name] for name in KNOWN} == KNOWN
    assert not counted["inexact"]

    copy, _ = instrument(box, program)
    box.run(copy, status=3, env={"JITSCOPE_COVERAGE": "hits"})
    hits = modules(box, "hits")["known"]
    own = [f for f in hits["functions"] if f["name"] in {*KNOWN, "choose", "work", "interpret"}]

    def ran(module):
        return {
            block["address"]
            for block in module["blocks"]
            for f in own
            if block["count"] and 0 <= int(block["address"], 16) - int(f["address"], 16) < f["size"]
        }

    assert ran(hits) == ran(counted)


def test_lines_agree_with_gcov(box):
    source = box.copy("coverage/lines.c")
    box.run("gcc", "--coverage", source, "-o", "lines")
    box.run("./lines")
    report = json.loads(box.run("gcov", "--json-format", "--stdout", "lines.gcda").stdout)
    expected = {line["line_number"]: line["count"] for line in report["files"][0]["lines"]}
    box.run(instrument(box, box.compile("coverage/lines.c", "-O0"), "--counts")[0])
    ours = line_counts(box, "lines.c")
    text = source.read_text().splitlines()
    # gcov gives a function's entry to the line of its name, and DWARF to its brace.
    moved = {n + 1 if text[n] == "{" else n: count for n, count in expected.items()}
    assert {number: ours[number] for number in moved} == moved
    assert all(text[number - 1].strip() == "}" for number in ours.keys() - moved.keys())
    assert 0 in moved.values()


@pytest.mark.parametrize(
    ("ending", "status"), [("_exit", 5), ("kill", -signal.SIGKILL), ("crash", None)]
)
def test_results_survive_any_ending_and_runs_add_up(box, ending, status):
    copy, _ = instrument(box, box.compile("coverage/endings.c"), "--counts")
    sizes = set()
    for _ in range(3):
        assert box.run(copy, ending, status=status).returncode != 0
        sizes.add(box.path("coverage.jitscope").stat().st_size)
    assert entries(modules(box)["endings"])["outer"] == 3000
    assert len(sizes) == 1


def test_a_library_is_covered_under_dlopen_and_can_still_be_interposed(box):
    library = box.compile("coverage/endings.c", "-shared", "-fPIC")
    copy, _ = instrument(box, library, "--counts", name="libendings.so")
    box.run(box.compile("coverage/endings.c"), "return", copy)
    assert entries(modules(box)["endings"])["inner"] == 1000

    exporter = box.compile("coverage/endings.c", "-rdynamic")
    box.run(exporter, "return", copy, env={"JITSCOPE_COVERAGE": "second"})
    counts = entries(modules(box, "second")["endings"])
    assert (counts["outer"], counts["inner"]) == (1000, 0)


def test_processes_that_run_at_once_add_up(box):
    copy, _ = instrument(box, known_program(box), "--counts")
    for process in [box.start(copy, 1) for _ in range(4)]:
        assert process.wait() == 3
    assert entries(modules(box)["known"])["tick"] == 4 * 2 * 1_000_000


@pytest.mark.breadth
def test_rust_panics_through_moved_code(box):
    box.path("main.rs").write_text(
        "#[inline(never)] fn risky(n: usize) { if n % 5 == 0 { panic!() } }\n"
        "fn main() { std::panic::set_hook(Box::new(|_| {}));\n"
        "  let bad = (0..50).filter(|&n| std::panic::catch_unwind(|| risky(n)).is_err()).count();\n"
        '  println!("{}", bad) }\n'
    )
    box.run("rustc", "-O", "main.rs")
    assert box.run(instrument(box, box.path("main"), "--counts")[0]).stdout == "10\n"
    assert entries(modules(box)["main"])["main::risky"] == 50


def test_options_choose_functions_and_the_rest_is_unknown(box):
    copy, summary = instrument(box, known_program(box), "--counts", "--entries", "--only", "c*t")
    box.run(copy, status=3)
    module = modules(box)["known"]
    assert entries(module) == {"caught": KNOWN["caught"]}
    assert (summary["functions"], summary["probes"], module["blocks"]) == (1, 1, [])
    assert {"name": "tick", "reason": "it was not selected"}.items() <= next(
        skip for skip in module["skipped"] if skip["name"] == "tick"
    ).items()
    assert 0 not in line_counts(box, "known.cpp").values()
    assert "'tick'" in box.refusal("instrument", known_program(box), "-o", "x", "--only", "tikc")


def test_a_recording_moves_counters_and_changes_no_count(box):
    arguments = ["-9cn", "/usr/bin/bash"]
    box.record("gzip", *arguments)
    copies = []
    for name, flags in [("guessed", []), ("guided", ["--profile", "profile.jitscope"])]:
        copy, _ = instrument(box, "gzip", "--counts", *flags)
        box.run(copy, *arguments, env={"JITSCOPE_COVERAGE": name})
        copies.append(copy.read_bytes())
    assert copies[0] != copies[1]
    assert modules(box, "guessed") == modules(box, "guided")
    other = ["/bin/ls", "--counts", "--profile", "profile.jitscope", "-o", "x"]
    assert "no samples in this build" in box.refusal("instrument", *other)


@machine.needs("gdb")
def test_the_copy_can_be_profiled_and_debugged(box):
    copy, _ = instrument(box, known_program(box), "--counts")
    box.record(copy, 16, status=3)
    assert box.json("info")["complete_stacks"] >= 0.98 * box.json("info")["samples"]
    folded = box.jitscope("export", "-f", "folded").stdout
    assert re.search(r"start_thread;.*work;tick \d+", folded)
    session = box.run(
        *("gdb", "-batch", "-ex", "break outer"),
        *("-ex", "run", "-ex", "backtrace", "--args"),
        *(instrument(box, box.compile("coverage/endings.c"))[0], "return"),
        status=None,
    )
    assert re.search(r"#0 .* outer .*\n#1 .* main ", session.stdout)


def test_a_landing_instruction_stays_where_indirect_calls_land(box):
    copy, _ = instrument(box, known_program(box))
    listing = box.run("objdump", "-d", "-j", ".text", "--disassemble=work.entry", copy).stdout
    landing, jump = machine.pick(x86_64=("endbr64", "jmp"), aarch64=(r"bti\s+j?c", r"\tb\t"))
    assert re.search(rf"<work.entry>:\n.*{landing}\s*\n.*{jump}", listing), listing


@pytest.mark.arm64
@pytest.mark.skipif(machine.ARCH != "aarch64", reason="only AArch64 has exclusive loads")
def test_no_probe_comes_between_an_exclusive_load_and_its_store(box):
    copy, _ = instrument(box, box.compile("coverage/exclusive.c"), "--counts")
    assert box.run(copy).stdout == "700\n"
    module = modules(box)["exclusive"]
    assert entries(module)["add_up_to"] == 1000
    assert 300 in {block.get("taken") for block in module["blocks"]}
    listing = box.run("objdump", "-d", "--no-show-raw-insn", "--disassemble=add_up_to", copy).stdout
    between, *probes = re.findall(r"ldxr(.*?)stxr", listing, re.DOTALL)
    assert probes and re.findall(r":\t([a-z]+)", between) == ["cmp", "b", "add"], listing


@pytest.mark.parametrize("path", ["/nonexistent/results", "/dev/null", "notes.txt"])
def test_an_unusable_result_path_warns_and_the_program_runs(box, path):
    box.run("sh", "-c", "echo mine > notes.txt")
    copy, _ = instrument(box, known_program(box))
    result = box.run(copy, status=3, env={"JITSCOPE_COVERAGE": path})
    (warning,) = result.stderr.splitlines()
    assert path in warning
    assert result.stdout == "child: 7\n"
    assert box.path("notes.txt").read_text() == "mine\n"


def test_results_of_a_different_build_are_refused(box):
    for results, level in [("first", "-O1"), ("second", "-O2")]:
        box.run("gcc", level, box.copy("coverage/lines.c"), "-o", "app")
        copy, _ = instrument(box, box.path("app"))
        box.run(copy, env={"JITSCOPE_COVERAGE": results})
    before = box.path("first").read_bytes()
    assert "different build" in box.run(copy, env={"JITSCOPE_COVERAGE": "first"}).stderr
    assert box.path("first").read_bytes() == before
    assert "different builds" in box.refusal("report", "first", "second")


def test_bad_input_is_refused_and_leaves_no_output(box):
    program = box.compile("coverage/lines.c")
    good = program.read_bytes()

    inputs = {
        "not an ELF file": b"#!/bin/sh\n" * 20,
        "another architecture": good[:18] + b"\xf3\0" + good[20:],
        "packed": good[:60] + bytes(4) + good[64:],
        "cut short": good[: len(good) // 2],
        "link it first": box.compile("coverage/lines.c", "-c").read_bytes(),
        "already instrumented": instrument(box, program)[0].read_bytes(),
    }
    for reason, content in inputs.items():
        box.path("input").write_bytes(content)
        before = set(box.folder.iterdir())
        assert reason in box.refusal("instrument", "input", "-o", "out")
        assert set(box.folder.iterdir()) == before
        assert box.path("input").read_bytes() == content
    assert "overwrite" in box.refusal("instrument", "input", "-o", "./input", status=2)
    assert "writes a program" in box.refusal("instrument", "input", "-o", "out.html", status=2)


def test_damaged_binaries_and_results_never_crash_us(box):
    box.run("strip", known_program(box), "-o", "stripped")
    box.run(instrument(box, box.path("stripped"), "--counts")[0], 1, status=3)
    chance = random.Random(1)
    for name, command in [
        ("stripped", ["instrument", "-o", "out"]),
        ("coverage.jitscope", ["report"]),
    ]:
        good = box.path(name).read_bytes()
        for _ in range(40):
            bad = bytearray(good)
            for _ in range(len(good) // 500):
                bad[chance.randrange(8, len(bad))] = chance.randrange(256)
            box.path("bad").write_bytes(bad)
            assert box.jitscope(*command, "bad", status=None).returncode in (0, 1)
