"""No caller is lost or false without a mark, whatever a runtime or a JIT says of its frames."""

import shutil

import pytest

from support import dotnet, java
from support.sandbox import PROGRAMS

BARE = ("-shared", "-fPIC", "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
NODE_SCRIPT = "process.dlopen(module, './bare.so'); (function caller() { module.exports() })()"
LUA_SCRIPT = "local ffi = require'ffi'; ffi.cdef'void enter(void);'; ffi.load'./bare.so'.enter()"
PYTHON_SCRIPT = "import ctypes; ctypes.CDLL('./bare.so').enter()"


def go_command(box, _):
    box.run("go", "build", "-o", "caller", box.copy("callers/caller.go").name)
    return ["./caller"]


def java_command(box, _):
    classes = java.classes(box.toolbox, PROGRAMS / "callers")
    return [java.home(17) / "bin/java", "-cp", classes, "Caller", box.path("bare.so")]


# The command for each runtime, and a frame of its own that must be above the library's.
RUNTIMES = {
    "node": (lambda box, find: ["node", "-e", NODE_SCRIPT], "caller (*"),
    "node26": (lambda box, find: [find("node26/bin/node"), "-e", NODE_SCRIPT], "caller (*"),
    "dotnet": (lambda box, find: dotnet.build(box, find, "callers/Caller.cs"), "Caller::Main"),
    "java": (java_command, "Caller.main"),
    "luajit": (lambda box, find: ["luajit", "-e", LUA_SCRIPT], "lua_pcall"),
    "python": (lambda box, find: [find("python/bin/python3"), "-c", PYTHON_SCRIPT], "ffi_call"),
    "go": (go_command, "runtime.asmcgocall*"),
}


def record_bare(box, optional_runtime, runtime, *flags):
    """Returns the stacks that end in the library's leaf, once they are seen to be marked."""
    shutil.copy(box.compile("callers/bare.c", *BARE, *flags), box.path("bare.so"))
    command, caller = RUNTIMES[runtime]
    stacks = box.record(*command(box, optional_runtime), hz=2000, env=dotnet.ENVIRONMENT)
    leaves = stacks.ending("leaf")
    assert leaves.total() > 100 and leaves.through(caller, "enter") == leaves
    assert box.json("info")["guessed_stacks"] >= leaves.total()
    return leaves


def on(*usual, breadth=()):
    more = [pytest.param(name, marks=pytest.mark.breadth) for name in breadth]
    return pytest.mark.parametrize("runtime", [*usual, *more])


@on(
    pytest.param("node", marks=pytest.mark.brief),
    "dotnet",
    breadth=["node26", "java", "luajit", "python", "go"],
)
def test_native_code_without_tables_keeps_its_callers(box, optional_runtime, runtime):
    leaves = record_bare(box, optional_runtime, runtime)
    assert leaves.ending("enter", "outer", "middle", "leaf") == leaves


@on(pytest.param("node", marks=[pytest.mark.arm64, pytest.mark.brief]), "dotnet")
def test_another_jit_inside_a_runtime_keeps_its_callers(box, optional_runtime, runtime):
    leaves = record_bare(box, optional_runtime, runtime, "-DGENERATED")
    assert leaves.ending("enter", "outer", "middle", "[[]unknown*guessed]", "leaf") == leaves


@pytest.mark.arm64
@pytest.mark.parametrize("source", ["registry", "dump", "plug-in"])
def test_a_wrong_description_of_a_frame_is_overruled_and_told(box, library, source):
    program, flags = library.compile("../callers/misdescribed.c", "-g0"), []
    if source == "plug-in":
        flags = ["--plugin", box.compile("callers/misdescribed.c", "-shared", "-fPIC", "-DPLUGIN")]
    leaves = box.record(program, source, hz=2000, flags=flags).ending("leaf")
    assert leaves.total() > 100
    assert leaves.ending("main", "outer", "relay", "inner", "leaf") == leaves
    assert box.json("info")["guessed_stacks"] >= leaves.total()
    assert "describes them, first in inner;" in box.warnings()


@pytest.mark.arm64
def test_a_false_caller_of_code_that_never_returns_is_marked(box, library):
    program = library.compile("../callers/misdescribed.c", "-g0")
    leaves = box.record(program, "endless", hz=2000).through("inner", "leaf")
    assert box.json("info")["guessed_stacks"] >= leaves.total() > 100
