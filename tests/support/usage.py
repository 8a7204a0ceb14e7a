"""The commands and their options, as --help gives them."""

import re


def commands(box):
    names = re.findall(r"^  (\w+)  ", box.jitscope("--help").stdout, re.MULTILINE)
    assert {"record", "report"} < set(names)
    return names


def forms(box, command):
    """The words that start each form of the command: on coverage, some have other options."""
    if "coverage.jitscope --help" not in box.jitscope(command, "--help").stdout:
        return [(command,)]
    if not box.path("hits").exists():
        box.jitscope("instrument", box.compile("shares.c"), "-o", "covered")
        box.run("./covered", 0, env={"JITSCOPE_COVERAGE": "hits"})
    return [(command,), (command, "hits")]


def options(box, *words):
    return listed_options(box.jitscope(*words, "--help").stdout)


def listed_options(text):
    rows = re.findall(r"^ {2,7}(?:(-\w), )?(--[\w-]+)", text, re.MULTILINE)
    return {name for row in rows for name in row if name}
