"""The GDB JIT interface: LLVM's JITs, and a toy that makes it as hard as it can."""

import re
import subprocess

import pytest

from support import machine
from support.lag import await_idle, stopped
from support.sandbox import PROGRAMS, wait_until

ENGINES = {
    "mcjit": ["--jit-kind=mcjit"],
    "orc": ["--jit-kind=orc", "--jit-linker=rtdyld"],
    "jitlink": ["--jit-kind=orc", "--jit-linker=jitlink"],
    "lazy": ["--jit-kind=orc-lazy"],
}
if machine.ARCH == "aarch64":
    del ENGINES["jitlink"]  # LLVM 14's lacks relocations that its own compiler uses there
ON_ARM = {"mcjit": [pytest.mark.arm64]}
JIT_MAIN = "main (GDB JIT interface)"
SOURCE = PROGRAMS / "gdb_jit/mixed.c"
HOT_LINE = 1 + SOURCE.read_text().split("the hot line")[0].count("\n")


@pytest.fixture(scope="module")
def mixed(toolbox):
    return toolbox.compile("gdb_jit/mixed.c", "-S", "-emit-llvm", compiler="clang")


@pytest.fixture(scope="module", params=[pytest.param(e, marks=ON_ARM.get(e, [])) for e in ENGINES])
def stacks(request, module_box, mixed):
    # Compiling in mid-run deepens the stack at once, and a busy recorder takes a while to follow.
    seconds = 2.5 if request.param == "lazy" else 0.8
    return module_box.record("lli", *ENGINES[request.param], mixed, seconds)


def test_stacks_are_whole_through_generated_code_and_libc(stacks):
    assert stacks.percent(stacks.whole()) >= 99
    callbacks = stacks.ending("*compare*").where(lambda stack: "::" not in stack[-1])
    assert callbacks.total() > 50
    assert callbacks.share("_start", "main (lli)", JIT_MAIN, "sorting", "qsort*", "*compare*") >= 99


@pytest.mark.statistical
def test_shares_and_inlined_calls(stacks):
    arithmetic, sorting = stacks.share("arithmetic"), stacks.share("sorting")
    assert 100 * arithmetic / (arithmetic + sorting) == pytest.approx(60, abs=2)
    work = stacks.through("arithmetic")
    assert work.percent(work.ending(JIT_MAIN, "arithmetic", "scramble")) > 95


@pytest.mark.usefixtures("stacks")
def test_frames_are_crossed_by_the_objects_tables(module_box):
    info = module_box.json("info", "--tier", "jit")
    assert info["guessed_stacks"] <= info["samples"] / 200


@pytest.mark.usefixtures("stacks")
def test_lines_and_relocated_bytes(module_box):
    hottest = module_box.json("report", "--by", "line")["lines"][0]
    assert (hottest["file"], hottest["line"]) == (str(SOURCE), HOT_LINE)
    (function,) = module_box.json("annotate", "arithmetic")["functions"]
    load = next(row for row in function["instructions"] if row.get("comment") == "seed")
    assert not load["bytes"].replace(" ", "").endswith("00000000")


def test_attach_finds_what_was_compiled_before(box, mixed):
    lli = box.start("lli", "--jit-kind=mcjit", mixed, 60)
    assert lli.stdout.readline() == "ready\n"
    listed = {row["name"] for row in box.json("code", "-p", lli.pid)["functions"]}
    assert listed == {"main", "arithmetic", "sorting", "compare"}
    box.jitscope("record", "-F", 8192, "-d", 0.5, "-p", lli.pid)
    stacks = box.stacks()
    assert stacks.share("_start", "main (lli)", JIT_MAIN) >= 99
    assert stacks.share(JIT_MAIN, "arithmetic") > 95  # the rest reads the clock
    assert lli.poll() is None


def test_inlined_names_as_julia_writes_them(box, mixed):
    marked = mixed.read_text().replace('name: "scramble"', 'name: "scramble;", linkageName: "mix"')
    box.path("julia.ll").write_text(marked)
    assert box.record("lli", "julia.ll", 0.1).ending("arithmetic", "mix").total() > 100


def go_on(recorder):
    print(file=recorder.stdin, flush=True)


def finish(box, recorder):
    """Each time that the program is ready, it goes on only once the recorder has caught up."""
    while recorder.stdout.readline() == "ready\n":
        await_idle(recorder)
        go_on(recorder)
    box.stderr = recorder.communicate()[1]
    assert recorder.returncode == 0
    return box.stacks()


def record_paced(box, *command):
    return finish(box, box.start_jitscope("record", "-F", 8192, "--", *command))


def record_toy(box, way):
    return record_paced(box, box.compile("gdb_jit/toy.c"), "paced", way)


def count_missed(box):
    if "hardware breakpoint" in box.stderr:
        pytest.skip("this machine has no hardware breakpoint, or is too busy to keep up with one")
    missed = re.search(r"before they could be read \((\d+)\)", box.stderr)
    return int(missed[1]) if missed else 0


def record_short_lived(box):
    flags = subprocess.check_output(["llvm-config", "--cflags", "--ldflags", "--libs"], text=True)
    stacks = record_paced(box, box.compile("gdb_jit/short_lived.c", *flags.split()))
    return stacks, len(box.json("code", "profile.jitscope")["functions"]), count_missed(box)


def test_short_lived_functions_are_named_or_counted(box):
    stacks, named, missed = record_short_lived(box)
    assert 199 <= named + missed <= 200, "the last may be freed as the process ends"
    assert stacks.ending("run_even", "even_*")
    assert not stacks.ending("run_even", "odd_*") and not stacks.ending("run_odd", "even_*")


@pytest.mark.statistical
def test_most_short_lived_functions_are_named(box):
    stacks, named, _ = record_short_lived(box)
    assert named >= 100 and stacks.ending("run_even", "even_*").total() > 100


def misnamed(stacks):
    return (stacks.through("run_left", "right") + stacks.through("run_right", "left")).total()


def has_seen_left(box):
    return '"left"' in box.jitscope("code", "--json", "profile.jitscope", status=None).stdout


def test_a_reused_address_belongs_to_the_function_of_the_moment(box):
    stacks = record_toy(box, "reuse")
    count_missed(box)
    assert stacks.through("run_left", "left") and stacks.through("run_right", "right")
    assert misnamed(stacks) == 0


@pytest.mark.statistical
def test_functions_that_take_turns_at_an_address_have_their_shares(box):
    stacks = record_toy(box, "reuse")
    count_missed(box)
    assert stacks.share("run_left", "left") > 15 and stacks.share("run_right", "right") > 15


def assert_early_samples_are_counted(box, stacks):
    assert misnamed(stacks) == 0 and stacks.through("run_right", "right")
    counted = re.search(r"before its objects could first be read.*\((\d+)\)", box.stderr)
    assert int(counted[1]) == stacks.unknown().total() > 0


def test_what_was_replaced_before_the_first_look_is_counted(box):
    command = ["sh", "-c", 'echo; read _; exec "$@"', "sh", box.compile("gdb_jit/toy.c")]
    recorder = box.start_jitscope("record", "--", *command, "paced", "early")
    recorder.stdout.readline()
    await_idle(recorder)
    with stopped(recorder):
        for _ in range(2):
            go_on(recorder)
            assert recorder.stdout.readline() == "ready\n"
    await_idle(recorder)
    go_on(recorder)
    assert_early_samples_are_counted(box, finish(box, recorder))


def start_child_unwatched(box, *, ends):
    command = [box.compile("gdb_jit/toy.c"), "paced", "early-in-child"]
    recorder = box.start_jitscope("record", "--", *command)
    recorder.stdout.readline()
    go_on(recorder)
    recorder.stdout.readline()
    await_idle(recorder)
    with stopped(recorder):
        go_on(recorder)
        assert recorder.stdout.readline() == "ready\n"
        if ends:
            go_on(recorder)
            assert recorder.stdout.readline() == "done\n"
            assert recorder.stdout.readline() == "done\n"
    return recorder


def test_what_a_child_replaced_before_the_first_look_is_counted(box):
    recorder = start_child_unwatched(box, ends=False)
    await_idle(recorder)
    go_on(recorder)
    assert_early_samples_are_counted(box, finish(box, recorder))


def test_inherited_names_are_ambiguous_in_a_child_that_ended_unseen(box):
    named = finish(box, start_child_unwatched(box, ends=True)).through("left")
    assert box.json("info")["ambiguous_stacks"] == named.total() > 0


def test_what_was_replaced_unseen_before_the_exit_is_not_misnamed(box):
    record_toy(box, "early")
    count_missed(box)
    box.path("profile.jitscope").unlink()
    toy = box.start(box.compile("gdb_jit/toy.c"), "at-exit")
    toy.stdout.readline()
    recorder = box.start_jitscope("record", "-F", 1000, "-p", toy.pid)
    wait_until(lambda: has_seen_left(box))
    with stopped(recorder):
        toy.communicate()
    assert "before they could be read (1)" in recorder.communicate()[1]
    stacks = box.stacks()
    assert stacks.through("run_left", "left") and stacks.through("run_right")
    assert misnamed(stacks) == 0


def test_without_a_breakpoint_reuse_is_called_ambiguous(box):
    toy = box.path("toy")
    box.run("objcopy", "-N", "__jit_debug_register_code", box.compile("gdb_jit/toy.c"), toy)
    stacks = record_paced(box, toy, "paced", "reuse")
    assert "hardware breakpoint" in box.stderr
    assert stacks.through("left") and stacks.through("right")
    assert box.json("info")["ambiguous_stacks"] > stacks.total() / 2


def test_a_forked_child_runs_inherited_code_and_its_own(box):
    stacks = record_toy(box, "fork")
    assert misnamed(stacks) == 0
    assert stacks.share("run_left", "left") == pytest.approx(33, abs=4)
    assert stacks.share("run_right", "right") == pytest.approx(66, abs=4)


def test_garbage_costs_only_itself(box):
    stacks = record_toy(box, "garbage")
    assert "not readable ELF" in box.stderr and "is damaged" in box.stderr
    work = stacks.through("run_left")
    assert work.share("left") > 90
    assert "liar" not in {row["name"] for row in box.json("code", "profile.jitscope")["functions"]}


def test_a_storm_of_changes_loses_no_lasting_function(box):
    work = record_toy(box, "storm").through("run_left")
    assert work.share("left") > 95
    assert "damaged" not in box.stderr


def test_the_program_outlives_a_killed_recorder(box):
    toy = box.start(box.compile("gdb_jit/toy.c"), "forever")
    assert toy.stdout.readline() == "ready\n"
    recorder = box.start_jitscope("record", "-p", toy.pid)
    wait_until(lambda: has_seen_left(box))
    recorder.kill()
    recorder.wait()
    assert toy.communicate(timeout=60) == ("done\n", "") and toy.returncode == 0
