"""`diff`: real changes are found, and noise is called noise."""

import pytest

BEFORE = "main;parse 4000\nmain;emit 4000\nmain;check 2000\nmain;old 500\nmain;rare 3\n"
AFTER = "main;parse 4480\nmain;emit 4030\nmain;check 1500\nmain;fresh 600\nmain;rare 7\n"


@pytest.fixture
def folded(box):
    box.path("a").write_text(BEFORE)
    box.path("b").write_text(AFTER)
    return box


@pytest.fixture(scope="module")
def runs(module_box):
    """Two runs of one program, and one with 10% more work, in a longer loop, in `second`."""
    for name, flags in (("one", ()), ("two", ()), ("slow", ("-DPLANTED",))):
        program = module_box.compile("planted.c", *flags)
        module_box.jitscope("record", "-F", 8192, "-o", name, "--", program)
    return module_box


def verdicts(result):
    return {row["name"]: row["verdict"] for row in result["functions"] if row["verdict"] != "noise"}


@pytest.mark.statistical
def test_a_planted_slowdown_of_a_tenth_is_found(runs):
    result = runs.json("diff", "one", "slow")
    assert verdicts(result) == {"second": "slower"}
    assert result["functions"][0]["change_percent"] == pytest.approx(10, abs=4)
    assert (
        "second is slower"
        in runs.jitscope("diff", "one", "slow", "--fail-above", 5, status=1).stderr
    )
    runs.jitscope("diff", "one", "slow", "--fail-above", 20)


@pytest.mark.statistical
def test_two_runs_of_one_program_are_unchanged(runs):
    assert verdicts(runs.json("diff", "one", "two")) == {}
    assert "Unchanged" in runs.jitscope("diff", "one", "two", "--fail-above", 0).stdout


def test_instructions_are_aligned_and_the_edit_is_marked(runs):
    listing = runs.json("diff", "one", "slow", "second")["listing"]
    edits = [(row["edit"], row["text"]) for row in listing["instructions"]]
    assert ("added", "nop") in edits
    assert sum(edit == "kept" for edit, _ in edits) > 0.7 * len(edits)
    for side in ("before_samples", "after_samples"):
        assert sum(row[side] for row in listing["instructions"]) == listing[side]
    assert "+    nop" in runs.jitscope("diff", "one", "slow", "second").stdout
    assert "'second'" in runs.refusal("diff", "one", "slow", "secnod")


def test_each_kind_of_change_is_named(folded):
    expected = {"parse": "slower", "check": "faster", "old": "faster", "fresh": "slower"}
    assert verdicts(folded.json("diff", "a", "b")) == expected
    text = " ".join(folded.jitscope("diff", "a", "b").stdout.split())
    assert "4,000 4,480 +12.0%" in text and "500 0 gone" in text and "0 600 new" in text


def test_a_slower_machine_blames_no_function(folded):
    lines = (line.split() for line in BEFORE.splitlines())
    folded.path("b").write_text("".join(f"{s} {int(n) * 5 // 4}\n" for s, n in lines))
    result = folded.json("diff", "a", "b")
    assert (verdicts(result), result["program"]["verdict"]) == ({}, "slower")
    assert folded.json("diff", "a", "b", "--shares")["program"]["verdict"] == "noise"


def test_folded_output_has_two_counts(folded):
    lines = folded.jitscope("diff", "a", "b", "-f", "folded").stdout.splitlines()
    assert {"main;parse 4000 4480", "main;old 500 0", "main;fresh 0 600"} < set(lines)


def test_the_flame_graph_is_coloured_by_change(folded, browser):
    folded.jitscope("diff", "a", "b", "-o", "change.html")
    browser.open(folded.path("change.html"))
    places = {"parse": 0.2, "emit": 0.6, "check": 0.85}
    told = {name: browser.box_at(across, 2)[-1] for name, across in places.items()}
    assert told == {
        "parse": "+12.0% from 4,000, slower",
        "emit": "+0.8% from 4,000, within noise",
        "check": "-25.0% from 2,000, faster",
    }
    assert browser.texts("#legend .tag") == ["slower", "faster", "within noise, or like the rest"]
    slower, _, faster = (browser.color_at(across, 2) for across in places.values())
    assert slower[0] > slower[2] and faster[2] > faster[0]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("a",), 2, "two files"),
        (("a", "missing"), 1, "missing"),
        (("a", "b", "-o", "x.txt"), 2, "html or folded"),
        (("a", "b", "-f", "folded", "-o", "a"), 2, "overwrite"),
        (("a", "b", "parse"), 1, "no instructions"),
    ],
)
def test_refusals(folded, arguments, status, words):
    assert words in folded.refusal("diff", *arguments, status=status)
