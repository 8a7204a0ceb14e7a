"""`diff` on runs whose shares vary over time and between runs, and on edited code."""

import random

import pytest

from support.editing import XOR, Program, jvm, nops, replace
from support.timeline import write_timeline

LENGTH = 6000
STEADY = {"parse": 4, "emit": 4, "check": 2}


def steady(chance, weights, length=LENGTH):
    return chance.choices(list(weights), list(weights.values()), k=length)


def with_bursts(seed, weights=STEADY):
    """A server that now and then does nothing but compile."""
    chance = random.Random(seed)
    leaves = steady(chance, weights)
    for _ in range(chance.randint(0, 4)):
        start = chance.randrange(LENGTH - 200)
        leaves[start : start + 200] = ["compile"] * 200
    return leaves


def verdicts(box, *arguments):
    rows = box.json("diff", *arguments)["functions"]
    return {row["name"]: row["verdict"] for row in rows if row["verdict"] != "noise"}


def test_bursts_are_noise_and_a_regression_among_them_is_not(box):
    for seed in range(6):
        write_timeline(box.path(f"run{seed}"), with_bursts(seed))
    write_timeline(box.path("slow"), with_bursts(6, {**STEADY, "check": 4}))
    for seed in range(6):
        for other in range(seed):
            assert verdicts(box, "--shares", f"run{other}", f"run{seed}") == {}
        failure = box.jitscope("diff", "--shares", f"run{seed}", "slow", "--fail-above=5", status=1)
        assert "check is slower" in failure.stderr


def test_functions_that_only_make_room_for_another_have_not_changed(box):
    chance, weights = random.Random(1), {f"f{i}": 1 for i in range(12)}
    write_timeline(box.path("a"), steady(chance, weights))
    write_timeline(box.path("b"), steady(chance, {**weights, "collect": 12}))
    assert verdicts(box, "--shares", "a", "b") == {"collect": "slower"}
    assert verdicts(box, "--shares", "b", "a") == {"collect": "faster"}


def test_a_phase_that_grows_is_slower(box):
    for name, length in (("a", 2000), ("b", 2400)):
        write_timeline(box.path(name), ["parse"] * 2000 + ["check"] * length + ["emit"] * 2000)
    assert verdicts(box, "a", "b") == {"check": "slower"}
    write_timeline(box.path("b"), ["parse"] * 2000 + ["check"] * 2250 + ["emit"] * 1750)
    assert verdicts(box, "--shares", "a", "b") == {"check": "slower", "emit": "faster"}


def test_an_events_counts_are_not_taken_for_as_many_samples(box):
    for seed in (1, 2):
        write_timeline(box.path(f"{seed}"), steady(random.Random(seed), STEADY, 20), counts=10**6)
    assert verdicts(box, "--event", "cycles", 1, 2) == {}


@pytest.fixture
def spread(box):
    """Folded runs in which `parse` varies by far more than counting explains."""
    sides = {"a": (3800, 4200, 4000), "b": (4300, 3900, 4100), "c": (6000, 6300, 5900)}
    for side, counts in sides.items():
        for number, count in enumerate(counts):
            box.path(f"{side}{number}").write_text(f"main;parse {count}\nmain;emit 6000\n")
    return box


def test_several_runs_bring_their_own_spread(spread):
    assert verdicts(spread, "a0", "b0") == {"parse": "slower"}
    assert "independent sample" in spread.jitscope("diff", "a0", "b0").stdout
    assert verdicts(spread, "a0", "a1", "a2", "--vs", "b0", "b1", "b2") == {}
    assert verdicts(spread, "a0", "a1", "a2", "--vs", "b0") == {}
    result = spread.json("diff", "a0", "a1", "a2", "--vs", "c0", "c1", "c2")
    row = result["functions"][0]
    assert (row["name"], row["verdict"], row["before"]) == ("parse", "slower", 4000)
    assert (result["noise_from"], result["before_runs"], result["after_runs"]) == ("runs", 3, 3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("a0", "a1", "--vs"), "each side"),
        (("a0", "a0", "--vs", "b0"), "named twice"),
        (("a0", "a1", "b.jitscope"), "--vs"),
    ],
)
def test_sides_that_make_no_sense_are_refused(spread, arguments, words):
    assert words in spread.refusal("diff", *arguments, status=2)


def test_the_page_has_the_verdicts_of_the_command(box, browser):
    chance = random.Random(1)
    write_timeline(box.path("a"), steady(chance, STEADY))
    leaves = steady(chance, {**STEADY, "check": 4.5})
    leaves[1000:1400] = ["compile"] * 400
    write_timeline(box.path("b"), leaves)
    found = verdicts(box, "--shares", "a", "b")
    assert found["check"] == "slower" and "compile" not in found
    box.jitscope("diff", "--shares", "a", "b", "-o", "change.html")
    browser.open(box.path("change.html"))
    boxes = [browser.box_at(across, 2) for across in (0.1, 0.5, 0.8, 0.98)]
    told = {
        lines[0]: lines[-1].split(", ")[-1].replace("like the rest", "within noise")
        for lines in boxes
    }
    assert told == {name: found.get(name, "within noise") for name in (*STEADY, "compile")}


def test_a_detours_samples_belong_to_its_function(box):
    program = Program(box, jvm(box))
    text = replace(program.dump("Edited.mix"), XOR, "@", *nops(100))
    program.ask("check")
    box.jitscope("record", "-F", 4000, "-d", 0.5, "-p", program.pid, "-o", "before")
    program.patch(text)
    box.jitscope("record", "-F", 4000, "-d", 0.5, "-p", program.pid, "-o", "after")
    listing = box.json("diff", "--shares", "before", "after", "Edited.mix")["listing"]
    assert listing["after_samples"] == box.stacks("after").ending("Edited.mix").total()
    added = [row for row in listing["instructions"] if row["edit"] == "added"]
    assert sum(row["after_samples"] for row in added if row["text"] == "nop") > 0
    assert listing["verdict"] != "faster"
    in_tier = box.json("annotate", "after", "Edited.mix", "--tier", "C2")["functions"]
    assert sum(version["samples"] for version in in_tier) == listing["after_samples"]
