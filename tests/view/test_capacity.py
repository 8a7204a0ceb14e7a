"""Sums that are too large to hold exactly are refused, wherever they arise."""

import pytest

from support.timeline import write_timeline

LARGEST = 2**53 - 1


def folded(box, name, total):
    part = 10**15 - 1
    counts = [part] * (total // part) + [total % part]
    box.path(name).write_text("".join(f"main;f{i} {count}\n" for i, count in enumerate(counts)))


def test_the_largest_total_is_exact(box, browser):
    folded(box, "a", LARGEST)
    assert box.json("info", "a")["samples"] == LARGEST
    box.jitscope("export", "a", "-o", "a.html")
    browser.open(box.path("a.html"))
    assert f"{LARGEST:,} samples" in browser.box_at(0.5, 1)[1]


@pytest.mark.parametrize("total", [LARGEST + 1, 2**64 + 5])
def test_a_larger_total_is_refused(box, total):
    folded(box, "a", total)
    assert f"samples add up to more than {LARGEST:,}" in box.refusal("report", "a")


def test_files_that_are_too_large_together_are_refused(box):
    folded(box, "a", LARGEST)
    folded(box, "b", 1)
    assert "cannot merge" in box.refusal("report", "a", "b")
    assert "cannot merge" in box.refusal("diff", "a", "b", "--vs", "b")


def test_counts_of_events_and_nanoseconds_do_not_wrap(box):
    write_timeline(box.path("events"), ["f"] * 5, counts=2**62)
    assert "counts of cycles add up" in box.refusal("report", "events")
    write_timeline(box.path("slow"), ["f"] * 5, weight=2**32 - 2, hz=1)
    assert "samples add up" in box.refusal("export", "slow", "-f", "pprof", "-o", "out")
