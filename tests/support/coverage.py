"""Instrumenting programs, and reading what they record."""

import shutil
from pathlib import Path


def instrument(box, program, *flags, name=None):
    """Returns the copy, which has the program's name in the folder `covered`, and the summary."""
    copy = box.path("covered") / (name or Path(program).name)
    box.run("mkdir", "-p", copy.parent)
    return copy, box.json("instrument", shutil.which(program) or program, "-o", copy, *flags)


def modules(box, *files):
    """The modules of `report --json`, by the last part of their paths."""
    report = box.json("report", *(files or ["coverage.jitscope"]))
    return {Path(module["path"]).name: module for module in report["modules"]}


def entries(module):
    return {function["name"]: function["entries"] for function in module["functions"]}


def line_counts(box, name, *files):
    report = box.json("report", *(files or ["coverage.jitscope"]), "--by", "line")
    (file,) = (file for file in report["files"] if file["path"].endswith(name))
    return {line["line"]: line["count"] for line in file["lines"]}


def library_of(box, program, stem):
    """The name by which a program asks for a library, and the library's path."""
    lines = box.run("ldd", shutil.which(program)).stdout.splitlines()
    (words,) = (line.split() for line in lines if line.strip().startswith(stem))
    return words[0], words[2]
