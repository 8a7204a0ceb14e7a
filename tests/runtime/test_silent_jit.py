"""JITs that publish nothing: PCRE2, as `grep -P` uses it."""

import random

import pytest

GUESSED = "[[]unknown code at *] [[]guessed]"
PATTERNS = {
    "backtracking": r"(a|b|cd)+?e.*(f|gh){2}[ij]{3}",
    "calls into C": r"(?i)\b\p{L}+\b \X{3}(?=j{4})",
    "subroutines": r"(?i)\b(\w+) \w+ \w+ \b\1\b",
}


@pytest.fixture(scope="module")
def words(module_box):
    chance = random.Random(1)
    lines = (
        " ".join("".join(chance.choices("abcdefghij", k=chance.randint(2, 9))) for _ in range(12))
        for _ in range(4000)
    )
    module_box.path("words").write_text("\n".join(lines) * 100)
    return "words"


@pytest.fixture(scope="module", params=PATTERNS)
def stacks(request, module_box, words):
    return module_box.record("grep", "-cP", PATTERNS[request.param], words)


@pytest.mark.statistical
def test_most_stacks_are_whole(stacks):
    assert stacks.percent(stacks.whole()) >= 90


def test_stacks_have_their_callers_and_are_marked_as_guessed(stacks, module_box):
    generated = stacks.unknown().whole()
    assert stacks.percent(generated) > 50
    assert generated.share("__libc_start_main*", "pcre2_jit_match*", GUESSED) > 99.9
    assert module_box.json("info")["guessed_stacks"] >= generated.total()


@pytest.mark.usefixtures("stacks")
def test_the_bytes_are_kept(module_box):
    functions = module_box.json("annotate", "*unknown code*")["functions"]
    sampled = [row for function in functions for row in function["instructions"] if row["samples"]]
    assert len(sampled) > 20 and all(row["bytes"] for row in sampled)
