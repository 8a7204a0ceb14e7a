"""`cover` on native and generated code."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from support import java, machine
from support.coverage import entries, instrument, line_counts, modules
from support.editing import Program
from support.refusal import debugger_on
from support.sandbox import PROGRAMS, wait_until

JAVA_SUM = sum(n // 3 if n % 3 == 0 else n + 7 for n in range(100_000))


def line_of(source, words):
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if words in line)
    return number


def blocks_run(module):
    return {block["address"] for block in module["blocks"] if block["count"]}


def code_of(pid):
    """The bytes of each executable mapping of a file."""
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    spans = [line.split()[0].split("-") for line in maps if "r-xp" in line and "/" in line]
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return [memory.seek(int(a, 16)) and memory.read(int(b, 16) - int(a, 16)) for a, b in spans]


def is_traced(pid):
    return "TracerPid:\t0\n" not in Path(f"/proc/{pid}/status").read_text()


@pytest.mark.arm64
def test_it_finds_the_blocks_that_exact_counts_find(box):
    program = box.compile("coverage/lines.c")
    assert box.jitscope("cover", "--", program).stdout == "3142\n"
    box.run(instrument(box, program, "--counts")[0], env={"JITSCOPE_COVERAGE": "counts"})
    covered = modules(box)["lines"]
    assert blocks_run(covered) == blocks_run(modules(box, "counts")["lines"])
    assert not any(function["armed_late"] for function in covered["functions"])


@pytest.mark.arm64
def test_threads_vfork_exec_and_a_jump_over_a_prefix_change_nothing(box):
    program = box.compile("coverage/awkward.c")
    plain = box.run(program, status=6)
    covered = box.jitscope("cover", "-l", "libc", "--", program, status=6)
    assert covered.stdout == plain.stdout
    found = modules(box)
    counts = entries(found["awkward"])
    assert [counts[f"in_{place}"] for place in ("thread", "fork", "exec", "nothing")] == [
        1,
        1,
        1,
        0,
    ]
    assert entries(found["libc.so.6"])["pthread_create"] == 1


def test_a_library_is_armed_as_dlopen_loads_it(box):
    library = shutil.copy(
        box.compile("coverage/endings.c", "-shared", "-fPIC"), box.path("libe.so")
    )
    command = [box.compile("coverage/endings.c"), "kill", library]
    result = box.jitscope("cover", "-l", "libe.so", "-l", "typo", "--", *command, status=-9)
    assert "no library matched 'typo'" in result.stderr
    counts = entries(modules(box)["libe.so"])
    assert (counts["inner"], counts["main"]) == (1, 0)


def test_a_program_with_its_own_sigtrap_runs_on_and_the_rest_is_unknown(box):
    result = box.jitscope("cover", "--", box.compile("coverage/known.cpp"), 1, status=3)
    assert "uses SIGTRAP itself" in result.stderr
    counts = entries(modules(box)["known"])
    assert (counts["main"], counts["tick"]) == (1, None)


def test_under_nohup_a_hangup_changes_nothing(box):
    script = "echo ready; read line; grep TracerPid /proc/$$/status; true"
    command = ["nohup", box.toolbox.jitscope, "cover", "--", "/bin/dash", "-c", script]
    cover = box.start(*command, start_new_session=True)
    assert cover.stdout.readline() == "ready\n"
    os.killpg(cover.pid, signal.SIGHUP)
    time.sleep(0.2)
    assert int(cover.communicate("\n")[0].split()[1]) != 0 and cover.returncode == 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.arm64
def test_leaving_takes_every_probe_out(box, how):
    shell = box.start(
        "/bin/dash", "-c", "echo ready; read line; case $line in a*) echo $((6*7));; esac"
    )
    assert shell.stdout.readline() == "ready\n"
    before = code_of(shell.pid)
    cover = box.start_jitscope("cover", "-p", shell.pid)
    wait_until(lambda: code_of(shell.pid)[0] != before[0])
    cover.send_signal(how)
    assert "wrote coverage.jitscope" in cover.stderr.read()
    assert code_of(shell.pid) == before
    assert not is_traced(shell.pid)
    assert shell.communicate("abc\n")[0] == "42\n"
    assert "may have run before" in box.jitscope("report").stdout


def test_the_id_of_a_thread_stands_for_its_process(box):
    relay = box.start(box.compile("coverage/relay.c"))
    tid = int(relay.stdout.readline())
    before = code_of(relay.pid)
    cover = box.start_jitscope("cover", "-p", tid)
    wait_until(lambda: code_of(relay.pid)[0] != before[0])
    assert (relay.communicate("\n\n")[0], relay.returncode) == ("handed over\ndone\n", 0)
    assert cover.wait() == 0
    assert entries(modules(box)["relay"])["second_leg"] == 1


def test_a_thread_that_a_debugger_holds_gets_no_trap(box):
    relay = box.start(box.compile("coverage/relay.c"))
    with debugger_on(box, int(relay.stdout.readline())) as debugger:
        refusal = box.refusal("cover", "-d", 0.2, "-p", relay.pid)
    assert f"traced by process {debugger.pid}" in refusal
    assert not is_traced(relay.pid)
    assert relay.communicate("\n\n")[0] == "handed over\ndone\n"


@pytest.mark.parametrize("kind", [pytest.param("orc", marks=pytest.mark.arm64), "mcjit"])
def test_a_branch_that_never_ran_in_an_llvm_function(box, kind):
    module = box.compile("coverage/lines.c", "-S", "-emit-llvm", "-O0", compiler="clang")
    command = ["lli", f"--jit-kind={kind}", module]
    assert box.jitscope("cover", "--no-program", "--", *command).stdout == "3142\n"
    lines = line_counts(box, "lines.c")
    assert lines[line_of("coverage/lines.c", "complain(count)")] == 0
    assert lines[line_of("coverage/lines.c", "3 * number")] == 1
    (generated,) = modules(box).values()
    assert {"main": 1, "steps": 1, "complain": 0}.items() <= entries(generated).items()
    assert not any(function["armed_late"] for function in generated["functions"])


@pytest.mark.arm64
@pytest.mark.parametrize("tier", ["-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
def test_a_branch_that_never_ran_in_a_hotspot_method(box, tier):
    source = "coverage/Branches.java"
    flags = [
        tier,
        "-Xbatch",
        "-Xmx32m",
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+DebugNonSafepoints",
    ]
    classes = java.classes(box.toolbox, PROGRAMS / "coverage")
    vm = box.start(java.home(17) / "bin/java", *flags, "-cp", classes, "Branches")
    assert vm.stdout.readline() == "warm\n"
    box.jitscope(
        "cover",
        "--no-program",
        "--only",
        "Branches.*",
        "-p",
        vm.pid,
        "-d",
        2 if machine.EMULATED else 0.7,
    )
    assert vm.communicate("\n")[0] == f"{JAVA_SUM}\n"
    lines = line_counts(box, "Branches.java")
    assert lines[line_of(source, "number % 3")] == 1
    if "Level=1" in tier:
        assert (lines[line_of(source, "often")], lines[line_of(source, "// never")]) == (1, 0)
    # C2 leaves only a trap in the place of that branch.
    branches = box.jitscope("report", "--by", "branch", "--missed").stdout.splitlines()
    assert any({*row.split()[:2]} == {"ran", "never"} for row in branches if "Branches." in row)


@pytest.mark.breadth
def test_a_whole_jvm_stays_right_with_probes_in_all_that_it_compiles(box):
    javac = [java.home(17) / "bin/javac", "-d", ".", box.copy("coverage/Branches.java")]
    box.jitscope("cover", "--", *javac)
    expected = java.classes(box.toolbox, PROGRAMS / "coverage") / "Branches.class"
    assert box.path("Branches.class").read_bytes() == expected.read_bytes()
    generated = modules(box)["Java"]
    assert sum(count == 1 for count in entries(generated).values()) > 20
    assert len(generated["unknown_blocks"]) < len(generated["blocks"])


def test_a_client_of_the_library_is_covered(box, library):
    command = library.calc()[-3:]
    options = {"env": {**library.env, "ASAN_OPTIONS": "detect_leaks=0"}}
    # Traps follow a registration by a poll, so the code must still be running then.
    repeating = (command[0], "--seconds", 0.5, command[1], 20)
    covered = box.jitscope("cover", "--no-program", "--", *repeating, **options)
    assert covered.stdout == box.run(*command[:2], 20, **options).stdout
    assert 1 in line_counts(box, "sums.calc").values()


def test_wrong_usage_is_refused_before_anything_runs(box):
    assert "either" in box.refusal("cover", status=2)
    assert "not found" in box.refusal("cover", "--", "nonesuch")
    assert "cannot write" in box.refusal("cover", "-o", "/nonexistent/x", "--", "touch", "ran")
    assert list(box.folder.iterdir()) == []


@pytest.mark.arm64
def test_a_kill_of_the_tracer_takes_the_probes_out(box):
    program = Program(box, [box.compile("coverage/counted.c")])
    before = code_of(program.pid)
    cover = box.start_jitscope("cover", "-p", program.pid)
    wait_until(lambda: code_of(program.pid) != before)
    worker = Path(f"/proc/{cover.pid}/task/{cover.pid}/children").read_text()
    os.kill(int(worker), signal.SIGKILL)
    assert cover.wait() == 128 + signal.SIGKILL and "probes are out" in cover.stderr.read()
    assert (code_of(program.pid), program.ask("2")) == (before, "0")


@pytest.mark.arm64
@pytest.mark.parametrize("how", [["cover"], ["record", "--engine", "ptrace", "-F", 8000]])
def test_a_set_user_id_child_keeps_its_rights(box, how):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    program = shutil.copy(shutil.which("id"), box.toolbox.folder / "own-id")
    os.chown(program, 65533, -1)
    os.chmod(program, 0o4755)
    runs = 5 if how == ["cover"] or machine.ARCH == "aarch64" else 400
    script = f"i=0; while [ $i -lt {runs} ]; do {program} -u; i=$((i+1)); done"
    result = box.jitscope(*how, "--", "sh", "-c", script)
    assert result.stdout == "65533\n" * runs
    assert how != ["cover"] or "ran 5 times and are not covered" in result.stderr
