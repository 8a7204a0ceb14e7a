"""The commands and their options, as --help gives them."""

import re


def commands(box):
    names = re.findall(r"^  (\w+)  ", box.jitscope("--help").stdout, re.MULTILINE)
    assert {"record", "report"} < set(names)
    return names


def options(box, command):
    text = box.jitscope(command, "--help").stdout
    rows = re.findall(r"^  (?:(-\w), )?(--[\w-]+)", text, re.MULTILINE)
    return {name for row in rows for name in row if name}
