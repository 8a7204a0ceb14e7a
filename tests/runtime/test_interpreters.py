"""One small program in Ruby, PHP and Lua, with and without their JITs, read from outside."""

import re
from itertools import pairwise

import pytest

from support.interpreters import PHP_JIT
from support.sandbox import PROGRAMS

HZ = 2000
BREADTH, ARM64 = pytest.mark.breadth, pytest.mark.arm64


def row(name, command, *marks):
    return pytest.param(command.split(), id=name, marks=marks)


# A program with a slash in its name is conda-forge's.
RUBY = row("ruby", "ruby split.rb", BREADTH)
LUA = row("lua", "luajit -joff split.lua", ARM64)
JITS = [
    row("ruby-yjit", "ruby --yjit split.rb"),
    row("new-ruby-yjit", "ruby/bin/ruby --yjit split.rb", BREADTH),
    row("php-jit", f"php {PHP_JIT} split.php"),
    row("new-php-jit", f"php/bin/php {PHP_JIT} split.php", BREADTH),
]
ALL = [
    RUBY,
    row("new-ruby", "ruby/bin/ruby split.rb", BREADTH),
    row("php", "php split.php", BREADTH),
    row("new-php", "php/bin/php split.php", BREADTH),
    LUA,
    row("lua-jit", "luajit split.lua", ARM64, BREADTH),
    *JITS,
]


@pytest.fixture(params=ALL)
def command(request, box, optional_runtime):
    program, *arguments, script = request.param
    box.copy(f"split/{script}")
    return [optional_runtime(program) if "/" in program else program, *arguments, script]


def names(stack):
    return [frame.split(" (split")[0] for frame in stack if " (split." in frame]


def line_of(command, pattern):
    lines = (PROGRAMS / "split" / command[-1]).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if re.search(pattern, line))


@pytest.mark.statistical
def test_a_caller_has_the_lines_of_its_calls(box, command):
    box.record(*command, "outer", 0.3, hz=HZ)
    rows = box.json("report", "--by", "line")["lines"]
    lines = {row["line"]: row["total"] for row in rows if row["name"].startswith("outer")}
    call = line_of(command, r"^ +hot_a\b")
    assert lines[call] > 2 * lines[call + 1]
    assert not box.warnings()


CALLS = {"chains": "a1 b1", "a1": "a2", "a2": "a3", "b1": "b2", "b2": "b3"}


def test_tiny_calls_never_make_an_impossible_stack(box, command):
    stacks = box.record(*command, "chains", 0.5, hz=HZ).through("main (split*", "chains (split*")
    assert stacks.through("b1 (split*", "b2 (split*")
    for stack in stacks - stacks.through("[[]Lua callers not read]"):
        frames = [name for name in names(stack) if not name.startswith("block in")]
        for caller, callee in pairwise(frames[frames.index("chains") :]):
            assert callee in CALLS.get(caller, "").split(), stack


SUSPENDED = {
    "split.rb": ["block in suspended *"],
    "split.php": ["{closure} *", "produce *"],
    "split.lua": ["main *", "suspended *", "sorting *", "qsort*", "compare *"],
}


@pytest.mark.parametrize("command", [JITS[0], JITS[2], LUA], indirect=True)
def test_fibers_generators_and_callbacks_have_their_callers(box, command):
    stacks = box.record(*command, "suspended", 0.4, hz=HZ).through("outer *", "hot_? *")
    stacks -= stacks.through("[[]Lua callers not read]")
    assert stacks and stacks.through(*SUSPENDED[command[-1]], "outer *") == stacks


@pytest.mark.parametrize("command", [RUBY], indirect=True)
def test_a_thread_has_its_own_frames(box, command):
    stacks = box.record(*command, "threaded", 0.3, hz=HZ).through("hot_? *")
    assert stacks and stacks.through("block in threaded *", "outer *") == stacks
    assert not stacks.through("main (split*")


@pytest.mark.parametrize("command", JITS, indirect=True)
def test_a_function_has_the_machine_code_of_its_jit(box, command):
    box.record(*command, "outer", 0.5, hz=HZ)
    listing = box.jitscope("annotate", "hot_a", "--tier", "jit").stdout
    # Which instructions the samples land on depends on the processor.
    sampled = re.findall(r"\d% +[\d,]+ +[0-9a-f]{8,} [^a-z.]*(\S+)", listing)
    assert sampled and ".byte" not in sampled
    assert re.search(r"\b(0x3f1|0x7e3)\b", listing), "its modulus, 1009, plain or tagged"


def test_stack_shows_the_lines_that_wait(box, command):
    program = box.start(*command, "waiting", 60)
    program.stdout.readline()
    for _ in range(100):
        frames = box.json("stack", program.pid)["threads"][0]["frames"]
        lines = {each["name"]: each["line"] for each in frames}
        if "waiting" in lines:
            break
    assert lines["waiting"] == line_of(command, r"\bwaiting\b") and "main" in lines
    assert program.communicate() == ("", "") and program.returncode == 0
