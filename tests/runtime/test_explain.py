"""`explain`, on programs with one planted cause, and against the runtimes' own logs."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

import pytest

from support import java, node
from support.sandbox import PROGRAMS, attach, wait_until

statistical = pytest.mark.statistical
BREADTH = pytest.mark.breadth
SECONDS = 1.5


@cache
def sources(toolbox):
    """The programs, with the statements repeated that ask for it."""
    folder = toolbox.folder / "explain"
    folder.mkdir()
    for path in (PROGRAMS / "explain").iterdir():
        text = re.sub(r"/\* (\d+) times \*/(.*)", lambda m: m[2] * int(m[1]), path.read_text())
        (folder / path.name).write_text(text)
    return folder


def in_java(box, *flags, version=17):
    folder = java.classes(box.toolbox, sources(box.toolbox), release=8)
    return [java.home(version) / "bin/java", "-cp", folder, *flags, "Planted"]


def command_for(box, language):
    if language == "java":
        return in_java(box)
    program = {"js": "node", "lua": "luajit"}[language]
    return [program, sources(box.toolbox) / f"planted.{language}"]


@dataclass
class Cause:
    language: str
    function: str
    kind: str
    reason: str = ""
    targets: int = 0

    def assert_is_first(self, findings):
        assert findings, "no finding"
        first = findings[0]
        (path,) = (PROGRAMS / "explain").glob(f"?lanted.{self.language}")
        lines = path.read_text().splitlines()
        assert first["kind"] == self.kind, findings
        assert first["file"].endswith(path.name)
        assert lines[first["line"] - 1].endswith(f" {self.function}"), first
        assert self.reason in (first["reason"] or ""), first
        assert len(first["targets"]) >= self.targets
        assert first["advice"]


JAVA_CAUSES = [
    Cause("java", "itable", "megamorphic_call", "through an itable", targets=3),
    Cause("java", "vtable", "megamorphic_call", "through a vtable", targets=3),
    Cause("java", "callsLarge", "not_inlined", "hot method too big", targets=1),
    Cause("java", "huge", "low_tier", "huge method"),
    Cause("java", "changing", "deoptimized", "marked for deoptimization"),
]
NODE_CAUSES = [
    Cause("js", "shapes", "megamorphic_access", "LoadIC"),
    Cause("js", "targets", "megamorphic_call", targets=4),
    Cause("js", "callsLarge", "not_inlined", "exceeds bytecode limit", targets=1),
    Cause("js", "huge", "low_tier", "too big to be optimized"),
    Cause("js", "changing", "deoptimized", "deopt-lazy"),
]
CAUSES = [*JAVA_CAUSES, *NODE_CAUSES, Cause("lua", "closures", "aborted", "NYI")]


def named(cause):
    return f"{cause.language}-{cause.function}"


def explain(box, *command):
    box.jitscope("record", "--explain", "-F", 2000, "--", *command)
    return box.json("explain")["findings"]


@pytest.mark.parametrize("cause", CAUSES, ids=named)
@statistical
def test_launched(box, cause):
    cause.assert_is_first(explain(box, *command_for(box, cause.language), cause.function, SECONDS))


@pytest.mark.parametrize("cause", CAUSES, ids=named)
@statistical
def test_attached(box, cause):
    program = box.start(*command_for(box, cause.language), cause.function, 60)
    program.stdout.readline()
    assert attach(box, program, "--explain", "-F", 2000, "-d", SECONDS).wait() == 0
    cause.assert_is_first(box.json("explain")["findings"])


@pytest.mark.parametrize("language", ["java", "js", "lua"])
@statistical
def test_sound_code_has_no_finding(box, language):
    assert explain(box, *command_for(box, language), "clean", SECONDS) == []
    assert "No findings" in box.jitscope("explain").stdout


@BREADTH
@pytest.mark.parametrize("version", [8, 27])
@pytest.mark.parametrize("cause", JAVA_CAUSES, ids=named)
@statistical
def test_other_jdks(box, cause, version):
    cause.assert_is_first(explain(box, *in_java(box, version=version), cause.function, SECONDS))


@BREADTH
@pytest.mark.parametrize("version", ["node18", "node26"])
@pytest.mark.parametrize("cause", NODE_CAUSES, ids=named)
@statistical
def test_other_nodes(box, optional_runtime, cause, version):
    command = [node.find(version, optional_runtime), sources(box.toolbox) / "planted.js"]
    cause.assert_is_first(explain(box, *command, cause.function, SECONDS))


@pytest.mark.parametrize("version", [17, pytest.param(25, marks=BREADTH)])
@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("-Xint", "the compilers are off"),
        ("-XX:TieredStopAtLevel=1", "C2 is off"),
        ("-XX:CompileCommand=exclude,Planted::clean", "made not compilable"),
        ("-XX:-Inline", "inlining is off"),
    ],
)
@statistical
def test_flags_that_hold_code_back(box, flags, reason, version):
    first = explain(box, *in_java(box, flags, version=version), "clean", 1)[0]
    assert first["name"].startswith("Planted")
    assert reason in first["reason"]


@statistical
def test_a_full_code_cache(box):
    flags = ("-J-XX:ReservedCodeCacheSize=3m", "-J-XX:-UseCodeCacheFlushing")
    javac = (java.home(17) / "bin/javac", *flags, java.write_streams(box.folder, 200))
    first = explain(box, *javac)[0]
    assert (first["kind"], first["reason"]) == ("low_tier", "the code cache is full")


@statistical
def test_code_that_is_optimised_again_and_again_is_found_without_the_option(box):
    box.record(*command_for(box, "js"), "changing", SECONDS, hz=2000)
    first = box.json("explain")["findings"][0]
    assert first["name"].startswith("changing") and "--explain" in first["advice"]


@pytest.mark.parametrize("version", [17, pytest.param(25, marks=BREADTH)])
@statistical
def test_compilations_agree_with_the_jvm(box, version):
    javac = java.home(version) / "bin/javac"
    box.record(javac, "-J-XX:+PrintCompilation", java.write_streams(box.folder, 200), hz=1000)
    made, ended = {}, set()
    for time, number, text in re.findall(r"(?m)^ *(\d+) +(\d+) (.*)", box.recorded.stdout):
        if "made not entrant" in text:
            ended.add(int(number))
        elif "COMPILE SKIPPED" in text:
            made.pop(int(number), None)
        elif "::" in text and "made zombie" not in text:
            made[int(number)] = int(time) / 1000
    rows = {row["compile_id"]: row for row in box.json("code", "profile.jitscope")["functions"]}
    assert len(made) > 1000 and len(made.keys() - rows.keys()) <= 0.02 * len(made)
    invalidated = {number for number, row in rows.items() if row["invalidated"]}
    assert len(ended) > 100 and len(ended ^ invalidated) <= 0.02 * len(made)
    # The JVM's clock starts later than ours, and it logs the start of a compilation.
    delays = sorted(rows[number]["made"] - time for number, time in made.items() if number in rows)
    assert delays[len(delays) * 9 // 10] - delays[len(delays) // 10] < 0.15


@pytest.mark.parametrize("version", node.FEW)
@statistical
def test_deoptimisations_agree_with_v8(box, optional_runtime, version):
    if node.is_18(box, node.find(version, optional_runtime)):
        pytest.skip("in Node 18, only code that was sampled has its deoptimisations")
    script = box.copy("explain/surprises.js")
    command = (
        node.find(version, optional_runtime),
        "--allow-natives-syntax",
        "--trace-deopt",
        script,
    )
    box.record(*command, flags=["--explain"])
    logged = re.findall(r"deopt-eager, reason: (.*?)\): .*?<JSFunction (\w+)", box.recorded.stdout)
    rows = box.json("code", "profile.jitscope")["functions"]
    seen = [(row["invalidated_by"], row["name"]) for row in rows if row["invalidated"]]
    logged = [("superseded" if "OSR" in reason else reason, name) for reason, name in logged]
    assert len(logged) >= 3 and Counter(seen) == Counter(logged)
    assert box.json("explain")["findings"] == []


@statistical
def test_it_records_and_explains_in_one_step(box):
    text = box.jitscope("explain", "--", *in_java(box), "callsLarge", 1).stdout
    assert re.search(
        r" 1\. +\d+\.\d%  Planted.callsLarge  Planted.java:\d+\n +The call of Planted.large", text
    )
    assert box.json("explain", "*.large")["findings"]
    assert not box.json("explain", "*.main")["findings"]
    listing = box.jitscope("annotate", "Planted.*").stdout
    assert re.search(r"call .*FINDING: the call of Planted.large is not inlined", listing)
    assert "add '-p PID'" in box.refusal("explain", "-d", 1, status=2)
    assert "needs a recording" in box.refusal("explain", "-o", "a.html", "--", "true", status=2)
    assert "no-such" in box.refusal("explain", "--", "no-such-program", status=None)


@pytest.mark.parametrize(
    ("language", "function", "marker"),
    [
        ("java", "changing", "deoptimized"),
        ("js", "changing", "deoptimized"),
        ("lua", "closures", "aborted"),
    ],
)
def test_markers_reach_the_summary_and_the_firefox_export(box, language, function, marker):
    program = box.start(*command_for(box, language), function, 100)
    program.stdout.readline()
    recorder = attach(box, program, "--explain", "-F", 1000)

    def has_marker():
        result = box.jitscope("info", "--json", status=None)
        return result.returncode == 0 and marker in json.loads(result.stdout)["markers"]

    wait_until(has_marker, timeout=60)
    recorder.terminate()
    assert recorder.wait() == 0
    assert box.json("explain")["samples"] > 0
    profile = json.loads(box.jitscope("export", "-f", "firefox").stdout)
    threads = [thread for thread in profile["threads"] if thread["markers"]["length"]]
    strings = threads[0].get("stringArray") or profile["shared"]["stringArray"]
    assert marker.title() in {strings[name] for name in threads[0]["markers"]["name"]}
