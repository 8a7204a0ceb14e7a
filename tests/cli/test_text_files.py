"""Folded stacks and perf maps as people save them."""

import gzip
import re

import pytest

FOLDED = "main;größe;𝒻 30\nmain;parse line 12\nmain 5\n"
MAP = "7f0000001000 40 größe 𝒻\n7f0000002000 1a parse line\n"


def spaced(text, replacement):
    """Replaces the spaces that part fields, and not the one inside each name."""
    if text == MAP:
        return "".join(line.replace(" ", replacement, 2) + "\n" for line in text.splitlines())
    return "".join(replacement.join(line.rsplit(" ", 1)) + "\n" for line in text.splitlines())


SAVINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "mark": lambda text: text.encode("utf-8-sig"),
    "joined": lambda text: b"".join(line.encode("utf-8-sig") for line in text.splitlines(True)),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", " \n\n").rstrip()).encode(),
    "tabs": lambda text: spaced(text, "\t").encode(),
    "gzip": lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
}


def read(box, content, *command):
    box.path("input").write_bytes(content)
    result = box.jitscope(*command, "input")
    return result.stdout, result.stderr


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    ("text", "command"),
    [(FOLDED, ["export", "-f", "folded"]), (MAP, ["code"])],
    ids=["folded", "map"],
)
def test_the_result_is_the_clean_files(module_box, text, command, saving):
    clean = read(module_box, text.encode(), *command)
    assert "𝒻" in clean[0]
    assert read(module_box, SAVINGS[saving](text), *command) == clean


def test_counts_that_are_whole_however_spelled(box):
    content = b"# made by a script\na;b 30.0\na;c 1.2e1\na;; d ; +5\na;e 0\n 4\n"
    expected = "[truncated] 4\na;b 30\na;c 12\na;d 5\n"
    assert read(box, content, "export", "-f", "folded") == (expected, "")


def test_fractions_keep_their_shares(box):
    folded, warning = read(box, b"a;b 0.25\na;c 1.1\n", "export", "-f", "folded")
    assert folded == "a;b 25\na;c 110\n"
    assert "multiplied by 100" in warning


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"a;b 1\n\na;c 1,234\n", "line 3 has a comma"),
        (b"a;b 1\r\na;c -2\r\n", "line 2 has a count that is negative"),
        (b"Stack Count\na;b 1\n", "line 1 does not end in a count"),
        (b"a;b 1 2\na;c 3 4\n", "line 1 and all after it end in two counts"),
        (gzip.compress(FOLDED.encode("utf-16")), "not UTF-8"),
        (gzip.compress(b"a;b 1\n")[:-6], "gzip data is cut short"),
    ],
)
def test_what_cannot_be_read_is_explained(module_box, content, words):
    module_box.path("input").write_bytes(content)
    assert words in module_box.refusal("report", "input")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(("text", "command"), [(FOLDED, "report"), (MAP, "code")])
def test_another_encoding_is_refused(module_box, text, command, encoding):
    module_box.path("input").write_bytes(text.encode(encoding))
    assert "not UTF-8" in module_box.refusal(command, "input")


def test_the_conversion_that_a_refusal_names_works(box):
    box.path("saved").write_bytes(FOLDED.encode("utf-16"))
    command = re.search(r"'(iconv .*)'", box.refusal("report", "saved"))[1]
    converted = box.run(*command.split(), "saved").stdout.encode()
    assert read(box, converted, "report") == read(box, FOLDED.encode(), "report")


def test_an_interval_without_samples_does_not_stop_a_merge(box):
    for name, text in {"a": "", "b": "main 2\n", "c": "", "d": "main 3\n"}.items():
        box.path(name).write_text(text)
    result = box.jitscope("export", "-f", "folded", *"abcd")
    assert result.stdout == "main 5\n" and "2 of the files are empty" in result.stderr
    assert "empty" in box.refusal("report", "a", "c")
