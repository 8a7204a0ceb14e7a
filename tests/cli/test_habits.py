"""What users of perf, asprof and py-spy type."""

import os
import shutil
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from support import machine
from support.sandbox import IS_ROOT, wait_until

PREFORK = """\
import os, sys, time
def serve():
    while os.getppid() == parent: sum(range(10000))
    os._exit(0)
parent = os.getpid()
children = [os.fork() or serve() for _ in range(2)]
print(*children, flush=True)
sys.stdin.read()
"""


def sampled_pids(box, **options):
    rows = box.json("report", "--by", "process", "-n", 0, **options)["processes"]
    return {row["pid"] for row in rows}


def start_named(box, name):
    """A busy process with a name that nothing else on the machine has."""
    name = f"{name}{os.getpid()}"
    if not box.path(name).exists():
        shutil.copy(box.compile("shares.c"), box.path(name))
    process = box.start(box.path(name), 60_000)
    wait_until(lambda: Path(f"/proc/{process.pid}/comm").read_text().strip() == name)
    return name, process


def test_attaching_to_a_parent_follows_its_children(box):
    server = box.start("/usr/bin/python3", "-c", PREFORK)
    children = set(map(int, server.stdout.readline().split()))
    box.jitscope("record", "-p", server.pid, "-d", 0.5)
    assert sampled_pids(box) >= children and box.stacks().share("serve *") > 80


def test_processes_by_name_and_by_list(box):
    (name, first), (_, second) = start_named(box, "one"), start_named(box, "one")
    other, third = start_named(box, "two")
    box.jitscope("record", "-p", name, "-d", 0.3)
    assert sampled_pids(box) == {first.pid, second.pid}
    box.jitscope("record", "-p", f"{first.pid},{other}", "-d", 0.3)
    assert sampled_pids(box) == {first.pid, third.pid}
    assert "main" in box.jitscope("stack", "-p", other).stdout
    assert str(second.pid) in box.refusal("code", "-p", name, status=2)
    assert "nor the name" in box.refusal("record", "-p", f"no{name}", status=2)


def test_a_command_times_an_attachment(box):
    _, process = start_named(box, "timed")
    box.jitscope("record", "-p", process.pid, "--", "sleep", 0.4)
    assert sampled_pids(box) == {process.pid} and process.poll() is None
    assert 0.4 <= box.json("info")["duration_seconds"] < 10
    box.jitscope("record", "-p", process.pid, "--", "sh", "-c", "exit 3", status=3)


def test_a_command_needs_no_dashes_and_keeps_its_options(box):
    result = box.jitscope("record", "-F", 500, "sh", "-c", 'echo "$@"', "sh", "-o", "x", "--help")
    assert result.stdout == "-o x --help\n" and box.json("info")["requested_hz"] == 500


@pytest.mark.parametrize(
    "flags",
    [["-g"], ["--call-graph", "dwarf"], ["--call-graph=fp"], ["-e", "cpu"], ["-e", "wall"]],
    ids=" ".join,
)
def test_flags_of_other_profilers(box, flags):
    box.jitscope("record", *flags, box.compile("shares.c"), 60)
    assert box.stacks().through("main", "sixty")
    assert bool(box.json("info").get("states")) == ("wall" in flags)


def test_the_highest_rate(box):
    box.jitscope("record", "-F", "max", "true")
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    assert 1000 <= box.json("info")["requested_hz"] <= max(limit, 1000)


def test_report_reads_an_input_to_stdio(box):
    box.path("in").write_text("main;a.b.C.run 3\nmain;other 1\n")
    assert (
        box.jitscope("report", "-i", "in", "--stdio").stdout == box.jitscope("report", "in").stdout
    )
    for pattern in ("C::run", "a/b/C.run", "a.b.C::run", "a/b/C"):
        assert box.stacks("in", "--focus", pattern).total() == 3


def test_async_profilers_names_are_ours_in_a_comparison(box):
    box.path("theirs").write_text("a/b/C.main_[0];a/b/C.run_[j] 3000\n")
    box.path("ours").write_text("a.b.C.main;a.b.C.run 3000\n")
    rows = box.json("diff", "theirs", "ours", "--total")["functions"]
    assert {row["name"]: row["verdict"] for row in rows} == {
        "a.b.C.main": "noise",
        "a.b.C.run": "noise",
    }


def test_a_flame_graph_as_a_picture(box):
    box.path("in").write_text("main;</text><script>&wide 75\nmain;narrow 25\n")
    box.jitscope("export", "in", "-o", "out.svg")
    space = {"": "http://www.w3.org/2000/svg"}
    root = ET.parse(box.path("out.svg")).getroot()
    widths = {
        group.find("title", space).text.split(" (")[0]: float(
            group.find("rect", space).get("width")
        )
        for group in root.iterfind(".//g[title]", space)
    }
    assert widths["</text><script>&wide"] == pytest.approx(3 * widths["narrow"], rel=0.01)
    assert root.find(".//script", space) is None


def test_the_whole_machine_needs_privileges(box):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("here it would record processes that the test did not start")
    assert "perf_event_paranoid" in box.refusal("record", "-a", "-d", 0.1)


@pytest.mark.arm64
@pytest.mark.skipif(not (machine.EMULATED and IS_ROOT), reason="it takes a machine of our own")
def test_the_whole_machine(box):
    _, before = start_named(box, "early")
    late = box.compile("thirds.c")
    box.jitscope("record", "-a", "-F", 200, "--", late, 3, 200, root=True)
    assert before.pid in sampled_pids(box, root=True)
    stacks = box.stacks(root=True)
    assert all(stacks.whole().through("main*", name) for name in ("sixty", "work"))
