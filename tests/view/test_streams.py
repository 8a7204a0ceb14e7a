"""Several kinds of data in one recording: streams of samples with labels, and markers."""

import gzip
import json
import re

import pytest

from support import java
from support.lag import await_idle
from support.recording import HEADER, chunk, columns, record, uleb
from support.sandbox import attach

INFO, STRING, FUNCTION, CODE, THREAD, LOCATIONS, STACKS, SAMPLES, END = (
    1, 2, 4, 6, 13, 14, 15, 16, 19,
)  # fmt: skip
STREAM, LABEL, STREAM_SAMPLES, MARKER = 23, 24, 25, 26
COMPILED, DEOPTIMIZED, COLLECTED = range(3)
WORDS = ["computes", "allocates", "perf", "x86_64", "allocations", "bytes", "class", "Big", "G1"]
BIG = 5 << 32


def word(text):
    return 1 + WORDS.index(text)


def stream_samples(stream, *rows):
    packed = [uleb(*column) for column in zip(*rows, strict=True)]
    parts = b"".join(uleb(len(part)) + part for part in packed)
    return record(STREAM_SAMPLES, uleb(stream, len(rows)) + parts)


def write(box, *more):
    """`computes` has three samples of CPU time. `allocates` has one, and all the bytes."""
    functions = [
        record(FUNCTION, uleb(n, 0, 0, 0, 0, 0))
        + record(CODE, uleb(n, 0, 7, 1, 3, 0, n << 12, 16, 0))
        for n in (1, 2)
    ]
    content = chunk(
        *(record(STRING, text.encode()) for text in WORDS),
        record(INFO, uleb(0, 0, word("perf"), word("x86_64"), 0, 1000, 1, 0)),
        record(STREAM, uleb(word("allocations"), word("bytes"))),
        record(LABEL, uleb(word("class"), word("Big"), 0)),
        *functions,
        record(THREAD, uleb(1, 7, 7, 0)),
        columns(LOCATIONS, (1, 4, 0, 0), (2, 4, 0, 0)),
        columns(STACKS, (2, 1), (3, 2)),
        columns(SAMPLES, (10, 1, 2, 3), (10, 1, 3, 1)),
        stream_samples(1, (15, 1, 3, BIG, 1), (1, 1, 3, 24, 0)),
        *more,
        record(END),
    )
    box.path("profile.jitscope").write_bytes(HEADER + content)


def test_a_stream_stays_out_of_the_main_one(box):
    write(box)
    info = box.json("info")
    assert info["samples"] == 4 and not info["warnings"]
    assert info["streams"] == [{"name": "allocations", "unit": "bytes", "total": BIG + 24}]
    assert box.stacks() == {("computes",): 3, ("allocates",): 1}


def test_a_view_shows_the_stream_that_is_asked_for(box):
    write(box)
    assert box.stacks("--event", "allocations") == {("allocates",): BIG + 24}
    report = box.jitscope("report", "--event", "allocations").stdout
    assert "allocates" in report and "computes" not in report
    assert "allocations" in box.refusal("report", "--event", "locks", status=None)


def test_pprof_has_the_labels(box):
    write(box)
    box.jitscope("export", "--event", "allocations", "-o", "a.pprof")
    exported = gzip.decompress(box.path("a.pprof").read_bytes())
    assert all(text in exported for text in (b"class", b"Big", b"bytes"))


def test_markers_are_summed_and_exported(box):
    write(
        box,
        record(MARKER, uleb(COLLECTED, 7, 5000, 2_000_000, 3, 0, word("G1"))),
        record(MARKER, uleb(DEOPTIMIZED, 7, 9000, 0, 1, 2, 0)),
        record(MARKER, uleb(99, 7, 9000, 0, 1, 0, 0)),
    )
    markers = box.json("info")["markers"]
    assert markers["collected"] == {
        "count": 3,
        "seconds": 0.002,
        "longest_seconds": pytest.approx(0.002 / 3),
    }
    assert markers["deoptimized"]["count"] == 1
    exported = json.loads(box.jitscope("export", "-f", "firefox", "-o", "-").stdout)
    assert 0.005 in (t for thread in exported["threads"] for t in thread["markers"]["startTime"])


@pytest.mark.parametrize(
    "damage",
    [
        stream_samples(2, (1, 1, 3, 1, 0)),
        stream_samples(1, (1, 1, 3, 1, 2)),
        record(LABEL, uleb(1, 1, 2)),
        record(MARKER, uleb(COMPILED, 7, 0, 0, 1, 3, 0)),
    ],
    ids=["no such stream", "no such label", "a label of itself", "no such code"],
)
def test_a_row_that_refers_to_nothing_is_damage(box, damage):
    write(box, damage)
    assert "damaged" in box.jitscope("info", status=None).stderr


@pytest.mark.parametrize(("version", "collector"), [(17, "Serial"), (25, "Parallel")])
def test_collections_are_those_of_the_vms_log(box, version, collector):
    flags = [f"-XX:+Use{collector}GC", "-Xlog:gc:file=gc.log"]
    program = box.start(*java.java(box, version, *flags, "Churn", 0))
    assert program.stdout.readline() == "waiting\n"

    def pauses():
        return len(re.findall(r"Pause .*ms", box.path("gc.log").read_text()))

    recorder = attach(box, program, "-F", 1000)
    await_idle(recorder)
    before = pauses()
    for _ in range(6):
        print(file=program.stdin, flush=True)
        assert program.stdout.readline() == "waiting\n"
    await_idle(recorder)
    recorder.terminate()
    recorder.wait()
    assert box.json("info")["markers"]["collected"]["count"] == pauses() - before >= 3
