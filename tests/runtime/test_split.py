"""One program in each runtime: `outer` spends 75% of its time in hot_a and 25% in hot_b."""

from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support import dotnet
from support.interpreters import PHP_JIT
from support.sandbox import attach

pytestmark = pytest.mark.statistical


@dataclass
class Runtime:
    """A program with a slash in its name is conda-forge's."""

    command: str
    frame: str = "{} (*"
    forever: str = ""  # arguments, for those that can be attached to
    env: dict = field(default_factory=dict)


def script(command):
    return Runtime(f"{command} outer 1", forever="outer 60")


DENO = {"DENO_V8_FLAGS": "--perf-basic-prof,--interpreted-frames-native-stack"}
# Its dump does not say what was inlined.
BUN = {"BUN_JSC_useJITDump": "1", "BUN_JSC_maximumInliningDepth": "1"}
RUNTIMES = {
    "python3.9": script("python3.9/bin/python3 python/shapes.py"),
    "python3.11": script("python3 python/shapes.py"),
    "python3.15": script("python3.15/bin/python3 python/shapes.py"),
    "lua": script("luajit -joff split/split.lua"),
    "lua-jit": script("luajit split/split.lua"),
    "ruby": script("ruby split/split.rb"),
    "ruby-yjit": script("ruby --yjit split/split.rb"),
    "new-ruby": script("ruby/bin/ruby split/split.rb"),
    "new-ruby-yjit": script("ruby/bin/ruby --yjit split/split.rb"),
    "php": script("php split/split.php"),
    "php-jit": script(f"php {PHP_JIT} split/split.php"),
    "new-php": script("php/bin/php split/split.php"),
    "new-php-jit": script(f"php/bin/php {PHP_JIT} split/split.php"),
    "dotnet": Runtime("dotnet split/Split.cs", "Split::{}", "forever", dotnet.ENVIRONMENT),
    "erlang": Runtime("escript split/split.erl", "split:{}/*"),
    "mono": Runtime("mono split/Split.cs", "Split:{}"),
    "julia": Runtime("julia/bin/julia split/split.jl", "{}"),
    "numba": Runtime("numba/bin/python3 split/split_numba.py", "*{}*"),
    "deno": Runtime("deno/bin/deno run split/split.js", env=DENO),
    "bun": Runtime("bun/bin/bun split/split.js", "{}", env=BUN),
}
ON_ARM = ("python3.11", "lua", "lua-jit")


def rows(keep=lambda _: True):
    return [
        pytest.param(runtime, id=name, marks=[pytest.mark.arm64] * (name in ON_ARM))
        for name, runtime in RUNTIMES.items()
        if keep(runtime)
    ]


def prepare(box, optional_runtime, runtime):
    """Returns the command without the script's arguments, and those."""
    program, *words = runtime.command.split()
    at = next(i for i, word in enumerate(words) if word.startswith(("split/", "python/")))
    if program == "dotnet":
        return dotnet.build(box, optional_runtime, words[at]), []
    if program == "mono":
        box.run("mcs", box.copy(words[at]))
        return [program, "Split.exe"], []
    program = optional_runtime(program) if "/" in program else program
    return [program, *words[:at], box.copy(words[at])], words[at + 1 :]


def remove_perf_files(box):
    for row in box.json("report", "--by", "process")["processes"]:
        for path in Path("/tmp").glob(f"jit-*-{row['pid']}-*"):
            path.unlink()
        Path(f"/tmp/perf-{row['pid']}.map").unlink(missing_ok=True)


def assert_split(box, runtime):
    outer, hot_a, hot_b = map(runtime.frame.format, ("outer", "hot_a", "hot_b"))
    stacks = box.stacks()
    assert stacks.through(outer).share(outer, hot_a) == pytest.approx(75, abs=3)
    assert stacks.through(outer).share(outer, hot_b) == pytest.approx(25, abs=3)
    # Starting a runtime is not the program's time, and a thread's capture takes some to begin.
    end = box.json("info")["duration_seconds"]
    steady = box.json("info", "--time", f"{end - 0.7:.3f}s-{end - 0.1:.3f}s")
    assert steady["whole_named_stacks"] >= 0.97 * steady["samples"]


@pytest.mark.parametrize("runtime", rows())
def test_launched(box, optional_runtime, runtime):
    command, arguments = prepare(box, optional_runtime, runtime)
    box.record(*command, *arguments, hz=2000, env={"HOME": str(box.folder), **runtime.env})
    remove_perf_files(box)
    assert_split(box, runtime)


@pytest.mark.parametrize("runtime", rows(lambda runtime: runtime.forever))
def test_attached(box, optional_runtime, runtime):
    command, _ = prepare(box, optional_runtime, runtime)
    program = box.start(*command, *runtime.forever.split(), env=runtime.env)
    program.stdout.readline()
    assert attach(box, program, "-F", 2000, "-d", 1.2).wait() == 0
    assert_split(box, runtime)
    info = box.json("info")
    assert info["whole_named_stacks"] >= 0.9 * info["samples"]
    assert info["guessed_stacks"] < 0.03 * info["samples"]
    assert not box.warnings()
