"""Recording a JIT that writes a jitdump or a perf map, well or badly."""

from pathlib import Path

import pytest

from support import machine
from support.sandbox import IS_ROOT

TOY = "perf_files/toy_jit.c"
COUNTING = {
    "x86_64": ("dec rdi", "sub rdi, 0x1"),
    "aarch64": ("subs x0, x0, #1", "subs w0, w0, #1"),
}


def play(box, *scene, **options):
    """The stacks that are cut, or are in the code that the toy runs."""
    stacks = box.record(box.compile(TOY), *scene, **options)
    Path(f"/tmp/perf-{int(box.recorded.stdout)}.map").unlink(missing_ok=True)
    return stacks.where(lambda s: s[0] == "[truncated]" or ("run" in s[:-1] and "now" not in s))


@pytest.mark.parametrize("variant", ["dump", "dump-at-exit", "untimed-dump", "map"])
def test_a_reused_address_belongs_to_the_function_of_the_time(box, variant):
    stacks = play(box, "reuse", variant)
    assert stacks.share("main", "run", "first") == pytest.approx(50, abs=4)
    assert stacks.share("main", "run", "second") == pytest.approx(50, abs=4)
    assert box.json("info")["ambiguous_stacks"] == 0
    code = {
        function["name"]: [instruction["text"] for instruction in function["instructions"]]
        for function in box.json("code", "--disassemble")["functions"]
    }
    assert (code["first"][1], code["second"][1]) == COUNTING[machine.ARCH]


def test_reuse_in_a_map_written_at_exit_is_ambiguous(box):
    stacks = play(box, "reuse", "map-at-exit")
    assert "1 address was reused" in box.recorded.stderr
    assert box.json("info")["ambiguous_stacks"] > 0.95 * stacks.total()


@pytest.mark.parametrize("variant", ["flag", "late", "shuffled", "zero", "counter"])
def test_a_wrong_clock_loses_no_names(box, variant):
    assert play(box, "wrong_clock", variant).share("run", "first") > 98
    assert ("not on CLOCK_MONOTONIC" in box.warnings()) == (variant in ("zero", "counter"))


def test_a_line_written_in_pieces_among_garbled_ones(box):
    stacks = play(box, "torn_map")
    assert stacks.share("first") == pytest.approx(50, abs=5)
    assert stacks.share("second") == pytest.approx(50, abs=5)
    assert "2 lines were rejected" in box.recorded.stderr


def test_a_map_that_is_written_anew_is_read_anew(box):
    assert play(box, "rewritten_map").share("second") == pytest.approx(50, abs=5)
    assert not box.warnings()


def test_a_map_beside_a_dump_only_fills_gaps(box):
    stacks = play(box, "map_and_dump")
    assert stacks.share("first") == pytest.approx(50, abs=5)
    assert stacks.share("second") == pytest.approx(50, abs=5)
    assert not stacks.through("rival")


@pytest.mark.parametrize(
    ("variant", "objection"),
    [("stale", "is older than the process"), ("link", "is a link"), ("owner", "another user")],
)
def test_a_map_that_may_be_anothers_is_refused(box, variant, objection):
    if variant == "owner" and not IS_ROOT:
        pytest.skip("only root can give a file away")
    stacks = play(box, "foreign_map", variant, root=variant == "owner")
    assert stacks.share("[[]unknown*") > 90
    assert objection in box.recorded.stderr


@pytest.mark.parametrize("mappings", [1, 3000])
def test_code_in_a_file_backed_mapping(box, mappings):
    assert play(box, "file_backed", mappings).share("run", "first") > 97


def test_a_dump_of_200000_functions(box):
    assert play(box, "large_dump", 200_000).share("run", "function_199999") > 90
    assert box.json("info")["generated_functions"] == 200_000
    assert len(list(box.folder.iterdir())) == 2


@pytest.mark.parametrize("tag", ["", "JS:*"])
def test_the_caller_is_right_at_every_instruction(box, tag):
    tiny = play(box, "half_built_frame", tag).ending("tiny")
    assert tiny.total() > 200
    assert tiny.ending("run", "outer", "tiny").whole() == tiny


def test_generated_code_is_the_caller_of_the_vdso(box):
    in_vdso = box.record(box.compile(TOY), "reads_clock").through("reads_clock", machine.VDSO)
    assert in_vdso.total() > 20
    assert in_vdso.share("_start", "main", "reads_clock", "relay", "*clock_gettime") > 95


@pytest.mark.parametrize("layout", ["index-last", "index-first"])
def test_a_dumps_unwind_table_leaves_nothing_to_guess(box, layout):
    stacks = play(box, "unwind_table", layout)
    assert stacks.share("main", "run", "first") > 98
    assert box.json("info")["guessed_stacks"] < 0.02 * stacks.total()
    assert "unwind tables" not in box.warnings()


def test_a_dumps_damaged_unwind_table_is_a_warning(box):
    stacks = play(box, "unwind_table", "damaged")
    assert box.json("info")["guessed_stacks"] > 0.9 * stacks.total()
    assert "damaged or of an unknown form, first in first: 1;" in box.warnings()


@pytest.mark.parametrize(("name", "versions"), [("f", 2), ("JS:*f", 1)])
def test_each_load_is_a_version_except_those_that_v8_repeats(box, name, versions):
    play(box, "repeated_load", name)
    assert len(box.json("code")["functions"]) == versions


def test_a_forked_child_has_its_parents_code_and_its_own(box):
    stacks = play(box, "forks")
    assert stacks.share("main", "first") == pytest.approx(50, abs=5)
    assert stacks.share("main", "second") == pytest.approx(50, abs=5)
    first, second = box.json("code")["functions"]
    assert first["pid"] != second["pid"]


def test_short_lived_children_keep_their_names(box):
    assert play(box, "short_lived_children", 500).share("run", "first") > 97


def test_attaching_finds_a_dump_that_was_deleted(box):
    toy = box.start(box.compile(TOY), "lasting_dump", "deleted")
    assert (int(toy.stdout.readline()), toy.stdout.readline()) == (toy.pid, "ready\n")
    box.jitscope("record", "-F", 8192, "-d", 0.3, "-p", toy.pid)
    assert box.stacks().share("main", "run", "first") > 95
