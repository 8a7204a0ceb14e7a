"""Profiles that other tools wrote. Each total is checked against the tool's own."""

import json
import re
from collections import Counter

import pytest

from support import perf

GO_PROGRAM = """\
package main

import ("os"; "runtime/pprof"; "time")

//go:noinline
func spin(length time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end); {
	}
}

func main() {
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	spin(300 * time.Millisecond)
	pprof.StopCPUProfile()
}
"""


def own_samples(box, file):
    rows = box.json("report", file, "-n", 0)["functions"]
    return {row["name"]: row["self"] for row in rows if row["self"]}


def test_pprof_from_go(box):
    box.path("main.go").write_text(GO_PROGRAM)
    box.run("go", "run", "main.go")
    flags = ["-symbolize=none", "-sample_index=samples", "-top", "-nodefraction=0"]
    text = box.run("go", "tool", "pprof", *flags, "cpu.pprof").stdout
    rows = re.findall(r"^ +(\d+) +\S+% +\S+% +\d+ +\S+% +(\S+)", text, re.MULTILINE)
    assert own_samples(box, "cpu.pprof") == {name: int(own) for own, name in rows if int(own)}
    assert box.stacks("cpu.pprof").share("main.main", "main.spin") > 50


def test_our_own_pprof_comes_back_whole(box):
    stacks = box.record(box.compile("shares.c"), 100)
    box.jitscope("export", "-o", "out.pb.gz")
    assert box.stacks("out.pb.gz") == stacks


@pytest.mark.parametrize("flags", [["-g"], []], ids=["stacks", "flat"])
def test_perf_script(box, flags):
    perf.record(box, *flags, "--", box.compile("shares.c", "-fno-omit-frame-pointer"), 200)
    box.path("script.txt").write_text(box.run("perf", "script", "--no-inline").stdout)
    ours, theirs = own_samples(box, "script.txt"), perf.own_samples(box)
    assert sum(ours.values()) == theirs.total() > 0
    named = {name: count for name, count in theirs.items() if not name.startswith("0x")}
    assert named.items() <= ours.items()
    box.jitscope("diff", "script.txt", "perf.data", "-o", "change.html")


def test_a_cpuprofile_from_node(box):
    script = "function spin() { for (const end = Date.now() + 200; Date.now() < end; ); } spin()"
    box.path("a.js").write_text(script)
    box.run("node", "--cpu-prof", "--cpu-prof-name=a.cpuprofile", "a.js")
    profile = json.loads(box.path("a.cpuprofile").read_text())
    names = {node["id"]: node["callFrame"]["functionName"] for node in profile["nodes"]}
    counts = Counter(names[node] for node in profile["samples"])
    stacks = box.stacks("a.cpuprofile")
    assert stacks.total() == counts.total()
    assert stacks.ending("spin (*a.js:1)").total() == counts["spin"] > 0

    box.path("cut.cpuprofile").write_text(box.path("a.cpuprofile").read_text()[:-99])
    assert "cut.cpuprofile" in box.refusal("report", "cut.cpuprofile")
    box.path("saved.cpuprofile").write_text(json.dumps(profile, indent=2), encoding="utf-8-sig")
    assert box.stacks("saved.cpuprofile") == stacks


def test_a_flight_recording_is_named_with_a_way_to_convert_it(box):
    box.run("java", "-XX:StartFlightRecording=filename=a.jfr", "-version")
    assert re.search("JFR.*jfrconv", box.refusal("report", "a.jfr"))
