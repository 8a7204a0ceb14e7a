"""The first screen of a report, and the options that reshape stacks."""

import re
import shutil

import pytest

from support.java import java, javac_on_itself
from support.sandbox import ROOT

STACKS = """\
main;a.b.C.parse_[j];a.b.C.lex_[i] 40
main;a.b.C.parse_[j] 10
main;a.d.E.emit_[j];write_[k] 30
main;a.d.E.emit_[j];a.b.C.lex_[j] 20
"""


def shares(box, *arguments):
    report = box.json("report", "-n", 0, *arguments)
    rows = report.get("activities") or report.get("packages") or report["functions"]
    return {row["name"]: 100 * row["self"] / report["samples"] for row in rows}


def assert_first_screen(box, own):
    lines = box.jitscope("report").stdout.splitlines()[:24]
    for words in ("Where the time went", "the program's code", "the rest of the runtime"):
        assert any(words in line for line in lines), lines
    first = next(i for i, line in enumerate(lines) if "--all-frames" in line) + 2
    assert len([line for line in lines[first:] if re.search(own, line)]) >= 5, lines


@pytest.fixture(scope="module")
def javac(module_box):
    module_box.record(*javac_on_itself(module_box, 17, ["file"]), hz=1000)
    return module_box


def test_the_first_screen_of_javac(javac):
    assert_first_screen(javac, r" (com\.sun\.tools|java|jdk)\.")
    assert "PhaseChaitin" in javac.jitscope("report", "--all-frames", "-n", 0).stdout
    assert any("PhaseChaitin" in name for name in shares(javac))


def test_own_frames_lose_no_sample_and_name_the_runtimes_work(javac):
    every, own = javac.stacks(), javac.stacks("--own")
    assert own.total() == every.total()
    assert not own.through("JavaCalls::*") and not own.through("start_thread")
    compiling = every.through("CompileBroker::compiler_thread_loop").total()
    assert own.ending("[[]JIT compilation]").total() == pytest.approx(compiling, rel=0.03)
    assert sum(shares(javac, "--by", "activity").values()) == pytest.approx(100)


def test_the_page_has_the_commands_own_frames(javac, browser):
    javac.jitscope("export", "-o", "out.html")
    browser.open(javac.path("out.html"), "view=table")
    for flags in (["--own"], []):
        rows = javac.json("report", "-n", 0, *flags)["functions"]
        expected = {row["name"]: f"{row['self']:,}" for row in rows}
        amounts = browser.texts("#table .self + .number")
        shown = dict(zip(browser.texts("#table .name"), amounts, strict=True))
        assert len(shown) > 10 and shown.items() <= expected.items()
        browser.press("o")


@pytest.mark.breadth
def test_the_first_screen_of_tsc(box):
    shutil.copytree(ROOT / "node_modules/typescript/lib", box.path("lib"))
    box.path("a.ts").write_text("export const answer: number = 42;\n")
    box.record("node", "lib/tsc.js", "--noEmit", "--lib", "es2020", "a.ts", hz=1000)
    assert_first_screen(box, r"_tsc\.js:\d+\)")


def test_the_first_screen_of_a_python_program(box):
    box.record("/usr/bin/python3", "-m", "pydoc", "-w", "typing", "argparse", hz=1000)
    assert_first_screen(box, r"\.py:\d+\)")


@pytest.mark.statistical
@pytest.mark.parametrize(
    "command",
    [
        lambda box: java(box, 17, "-XX:+UseSerialGC", "-Xmn256m", "Collects"),
        lambda box: java(box, 17, "-XX:+UseG1GC", "-Xms512m", "-Xmn256m", "Collects"),
        lambda box: ["node", "--expose-gc", box.copy("node/collects.js")],
    ],
    ids=["serial", "g1", "node"],
)
def test_a_known_share_of_collection(box, command):
    box.record(*command(box), hz=1000)
    known = float(box.recorded.stdout.split()[0])
    assert shares(box, "--by", "activity")["garbage collection"] == pytest.approx(known, abs=3)


def test_idle_threads_are_set_apart_from_those_that_wait_in_their_work(box):
    box.record(box.compile("thirds.c"), 3, 80, hz=1000, flags=["--wall"])
    found = shares(box, "--by", "activity")
    stacks = box.stacks("--state", "blocked")
    for activity, function in [("idle", "epoll"), ("blocked in the middle of work", "poll")]:
        share = 100 * stacks.through(f"wait_in_{function}").total() / box.stacks().total()
        assert found[activity] == pytest.approx(share, abs=1) and share > 10


@pytest.fixture
def known(box):
    box.path("in").write_text(STACKS)
    return box


def test_focus_exclude_and_own(known):
    assert known.stacks("in", "--focus", "*.lex").total() == 60
    assert known.stacks("in", "--focus", "*.lex", "--exclude", "E::emit").total() == 40
    assert known.stacks("in", "--focus", "a/d/E.emit", "--focus", "C::parse").total() == 100
    assert shares(known, "in", "--own")["a.d.E.emit"] == 30
    assert "lexx" in known.refusal("report", "in", "--focus", "lexx")
    assert "leaves no sample" in known.refusal("report", "in", "--exclude", "main")


def test_no_inline_gives_a_function_the_samples_of_what_it_inlined(box):
    stacks = box.record(box.compile("shares.c"), 100)
    outer = box.stacks("--no-inline")
    assert stacks.through("inlined_thirty") and not outer.through("inlined_thirty")
    assert outer.through("thirty").total() == stacks.through("thirty").total()


@pytest.mark.parametrize("command", ["report", "annotate", "export", "diff", "explain"])
def test_every_view_takes_them(box, command):
    text = box.jitscope(command, "--help").stdout
    assert all(f"{flag}" in text for flag in ("--own", "--no-inline", "--focus", "--exclude"))


def test_packages(known):
    found = shares(known, "in", "--by", "package")
    assert (found["a.b"], found.get("a.d", 0)) == (70, 0)


def test_the_threads_of_a_pool_are_one_row(box, browser):
    script = (
        "import threading, time\n"
        "def work():\n"
        "    while time.thread_time() < 0.05: pass\n"
        "for _ in range(4): threading.Thread(target=work).start()"
    )
    box.record("/usr/bin/python3", "-c", script)
    text = box.jitscope("report", "--by", "thread").stdout
    assert "Thread-* (work)" in text and "Thread-1" not in text
    members = box.stacks("--thread", "Thread-*").total()
    box.jitscope("export", "-o", "out.html")
    browser.open(box.path("out.html"))
    (label,) = (text for text in browser.texts("#threads option") if "(work), 4 threads" in text)
    browser.call("selectOption", "#threads", {"label": label})
    assert browser.text("#selected").startswith(f"{members:,} samples")
