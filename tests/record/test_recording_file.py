"""Recordings that are cut, damaged, too new, or written by another program."""

import pytest

from support.recording import HEADER, chunk, chunk_starts, columns, record, uleb

STRING, FUNCTION, SOURCE, CODE, THREAD, LOCATIONS, STACKS, SAMPLES, END = (
    2, 4, 5, 6, 13, 14, 15, 16, 19,
)  # fmt: skip
UNKNOWN_KIND, JIT_KIND, GENERATED, LATE = 0, 3, 1, 2


@pytest.fixture(scope="module")
def real(module_box):
    stacks = module_box.record(module_box.compile("shares.c"), 2000, hz=2000)
    return module_box.path("profile.jitscope").read_bytes(), stacks.total()


def function_at(number, name, address, *, time=0, kind=JIT_KIND, flags=GENERATED):
    return (
        record(STRING, name)
        + record(FUNCTION, uleb(number, 0, 0, 0, 0, 0))
        + record(CODE, uleb(number, 0, 7, flags, kind, 0, address, 16, time))
    )


def samples_in_first_function(*gaps):
    return (
        record(THREAD, uleb(1, 7, 7, 0))
        + columns(LOCATIONS, (1, 4, 0, 0))
        + columns(STACKS, (2, 1))
        + columns(SAMPLES, *[(gap, 1, 2, 1) for gap in gaps])
    )


def write(box, *records):
    box.path("profile.jitscope").write_bytes(HEADER + chunk(*records, record(END)))


def test_a_cut_file_reads_up_to_its_last_whole_chunk(box, real):
    content, total = real
    counts = []
    for start in chunk_starts(content)[2:]:
        found = set()
        for size in (start, start + 5, start + 20):
            box.path("profile.jitscope").write_bytes(content[:size])
            found.add(box.json("info")["samples"])
        assert "cut short" in box.jitscope("info").stderr
        assert len(found) == 1
        counts.append(found.pop())
    # The last chunk may hold only the totals.
    assert len(counts) >= 2 and counts == sorted(counts) and 0 < counts[-2] < counts[-1] <= total


def test_damage_is_named_and_what_precedes_it_is_kept(box, real):
    content, total = real
    starts = chunk_starts(content)
    damaged = bytearray(content)
    damaged[starts[-2] + 15] ^= 1
    box.path("profile.jitscope").write_bytes(damaged)
    assert f"damaged at byte {starts[-2]:,}" in box.jitscope("info").stderr
    assert 0 < box.json("info")["samples"] < total
    damaged[starts[0] + 15] ^= 1
    box.path("profile.jitscope").write_bytes(damaged)
    assert "damaged at byte 12" in box.refusal("info")


def test_a_newer_version_is_refused_by_number(box, real):
    box.path("profile.jitscope").write_bytes(real[0][:8] + b"\x63" + real[0][9:])
    assert "version 99 is newer" in box.refusal("report")


def test_unknown_records_and_fields_are_skipped(box):
    longer = record(SOURCE, uleb(1, 0, 0, 5, 1234, 5678))
    unknown = record(900, b"from the future")
    write(box, unknown, function_at(1, b"f", 4096), longer, samples_in_first_function(1, 1))
    assert box.stacks() == {("f",): 2}


@pytest.mark.parametrize(
    "row",
    [
        record(FUNCTION, uleb(99, 0, 0, 0, 0, 0)),
        record(SOURCE, uleb(1, 1, 0, 0)),
        record(CODE, uleb(0)),
        columns(LOCATIONS, (9, 0, 0, 0)),
        columns(LOCATIONS, (1, 0, 0, 0)) + columns(STACKS, (0, 1)),
        record(SAMPLES, uleb(1 << 60)),
    ],
)
def test_a_row_that_refers_to_nothing_or_to_itself_is_damage(box, row):
    write(box, function_at(1, b"f", 4096), row)
    assert "damaged" in box.refusal("report")


def test_code_announced_late_takes_the_samples_from_its_time_on(box):
    late = function_at(2, b"new", 4096, time=25_000, flags=GENERATED | LATE)
    write(box, function_at(1, b"old", 4096), samples_in_first_function(10, 10, 10, 10, 10), late)
    assert box.stacks() == {("old",): 2, ("new",): 3}


def test_unknown_code_takes_a_late_name_whatever_its_time(box):
    unknown = function_at(1, b"[unknown]", 4096, kind=UNKNOWN_KIND, flags=0)
    late = function_at(2, b"named", 4096, time=900_000, flags=GENERATED | LATE)
    write(box, unknown, samples_in_first_function(10, 10), late)
    assert box.stacks() == {("named",): 2}


def test_any_name_stays_text(box):
    write(box, function_at(1, b"a;b \x1b[2J\xff</script> 12", 4096), samples_in_first_function(1))
    ((stack, count),) = box.stacks().items()
    assert (len(stack), count) == (1, 1)
    assert "a;b \\x1b[2J\\xff</script> 12" in box.jitscope("report").stdout


@pytest.mark.parametrize(
    ("name", "folded"),
    [(b"La/B;.run", "La/B:.run"), (b"f(int, char) const", "f(int, char) const"), (b"g 12", "g_12")],
)
def test_a_name_stays_one_frame_on_a_trip_through_folded_stacks(box, name, folded):
    write(box, function_at(1, name, 4096), samples_in_first_function(1, 1, 1))
    box.jitscope("export", "-o", "a.folded")
    assert box.stacks("a.folded") == {(folded,): 3}


def test_the_files_that_perf_makes_of_one_jit_function_are_one_function(box):
    module, native = 3, 1
    words = [b"churn", b"/a/jitted-7-1.so", b"aa", b"/a/jitted-7-2.so", b"bb"]
    versions = (
        record(module, uleb(2 * n, 2 * n + 1))
        + record(FUNCTION, uleb(1, 0, 0, 0, n, 0))
        + record(CODE, uleb(n, n, 0, 0, native, 0, 0x80, 16 * n, 0))
        for n in (1, 2)
    )
    write(
        box,
        *(record(STRING, word) for word in words),
        *versions,
        record(THREAD, uleb(1, 7, 7, 0)),
        columns(LOCATIONS, (1, 4, 0, 0), (2, 4, 0, 0)),
        columns(STACKS, (2, 1), (3, 2)),
        columns(SAMPLES, (1, 1, 2, 5), (1, 1, 3, 1)),
    )
    assert box.stacks() == {("churn",): 6}
