"""LuaJIT as Debian builds it: stripped, and announcing nothing."""

import pytest

from support import machine
from support.sandbox import PROGRAMS, stall

MULTIPLY = {"x86_64": "mulsd", "aarch64": "mul"}[machine.ARCH]
LINES = (PROGRAMS / "luajit/mixed.lua").read_text().splitlines()


def line_of(text):
    return next(number for number, line in enumerate(LINES, 1) if text in line)


ARITHMETIC = f"arithmetic (mixed.lua:{line_of('for i = 1, 100000')})"
FOREIGN = f"foreign (mixed.lua:{line_of('for i = 1, 10000 do')})"


@pytest.fixture(scope="module")
def stacks(module_box):
    """The native frames alone. test_interpreters.py has Lua's callers."""
    module_box.copy("luajit/mixed.lua")
    flags = ["--runtime-option=luajit.callers=off"]
    return module_box.record("luajit", "mixed.lua", 0.4, flags=flags)


@pytest.mark.arm64
def test_stacks_are_whole_with_the_right_callers(stacks, module_box):
    assert module_box.recorded.stdout == "ready\ndone\n"
    assert stacks.percent(stacks.whole()) >= 99
    assert stacks.share("_start", "lua_cpcall", "lua_pcall") >= 99
    assert stacks.percent(stacks.unknown()) < 0.5
    assert stacks.share("[truncated]", "[LuaJIT helper]") < 0.1
    exits = stacks.through("[LuaJIT trace exit]").total()
    assert module_box.json("info")["guessed_stacks"] < exits + stacks.total() / 200


@pytest.mark.arm64
@pytest.mark.statistical
def test_traces_are_named_by_where_they_start(stacks):
    assert stacks.share("lua_pcall", ARITHMETIC) == pytest.approx(100 / 6, abs=2)
    assert stacks.share("lua_pcall", FOREIGN) == pytest.approx(100 / 6, abs=2)


@pytest.mark.arm64
def test_foreign_calls_and_callbacks(stacks):
    assert stacks.share("lua_pcall", FOREIGN, "*cbrt*") > 10
    callbacks = stacks.through("compare (*")
    assert stacks.percent(callbacks) > 10
    assert callbacks.whole().share("lua_cpcall", "lua_pcall", "qsort*", "compare (*") >= 99


@pytest.mark.statistical
def test_nearly_all_stacks_of_callbacks_reach_their_callers(stacks):
    callbacks = stacks.through("compare (*")
    assert callbacks.share("lua_cpcall", "lua_pcall", "qsort*", "compare (*") >= 99


@pytest.mark.arm64
def test_leaving_a_trace(stacks):
    exits = stacks.through("[LuaJIT trace exit]")
    assert exits.total() > 100
    assert exits.share("lua_cpcall", "lua_pcall") >= 99


@pytest.mark.arm64
@pytest.mark.usefixtures("stacks")
def test_interpreted_code_has_its_function_and_line(module_box):
    hottest = module_box.json("report", "--by", "line", "--tier", "interpreted")["lines"][0]
    assert hottest["name"].startswith("interpreted (")
    assert hottest["line"] == line_of("the interpreted line")


@pytest.mark.arm64
@pytest.mark.usefixtures("stacks")
def test_a_listing_shows_the_loop_and_the_snapshots(module_box):
    text = module_box.jitscope("annotate", "arithmetic", "--tier", "trace").stdout
    assert "trace 1" in text and "exits resume at mixed.lua:" in text and MULTIPLY in text


def test_attach(box):
    lua = box.start("luajit", box.copy("luajit/mixed.lua"), 60)
    assert lua.stdout.readline() == "ready\n"
    box.jitscope("record", "-F", 8192, "-d", 0.5, "-p", lua.pid)
    assert box.stacks().share("_start", "lua_pcall", ARITHMETIC) >= 97
    traces = [row for row in box.json("code", "-p", lua.pid)["functions"] if row["tier"] == "trace"]
    assert traces[0]["name"].startswith("arithmetic")


@pytest.mark.statistical
def test_a_flushed_trace_gives_way_to_the_next_with_its_number(box):
    stacks = box.record("luajit", box.copy("luajit/flushes.lua"))
    assert stacks.through("*cbrt*").share("first (*") > 95
    assert stacks.through("*erf*").share("second (*") > 95


def test_a_trace_that_is_flushed_before_it_is_read_is_unknown_and_never_misnamed(box):
    recorder = box.start_jitscope("record", "--", "luajit", box.copy("luajit/flushes.lua"))
    stall(recorder, 10, 0.01, 0.08)
    assert recorder.wait() == 0
    stacks = box.stacks()
    for callee, caller in (("*cbrt*", "first (*"), ("*erf*", "second (*")):
        calls = stacks.through(callee)
        cut = calls - calls.whole() - calls.through("* (flushes.lua*")
        unnamed = calls.unknown() + calls.through("[[]LuaJIT interpreter]") + cut
        assert calls and not calls - calls.through(caller) - unnamed
    assert box.json("info")["unknown_stacks"] == stacks.unknown().total()


def test_a_luajit_of_another_layout_is_told_of_one_that_works(box):
    box.record(box.compile("shares.c", "-Wl,--defsym=luaJIT_setmode=main"), 10)
    assert "run it on LuaJIT 2.1 with 64-bit references" in box.warnings()
    script = "assert(jit.version:find'2.1' and require'ffi'.abi'gc64') for i = 1, 3e8 do end"
    assert box.record("luajit", "-e", script).through("main chunk *") and not box.warnings()


def test_a_chunk_without_a_file(box):
    stacks = box.record("luajit", "-e", "local x = 0\nfor i = 1, 3e8 do x = x + 1 end")
    assert stacks.share("main chunk ((command line):2)") > 95
