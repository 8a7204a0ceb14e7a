"""Plain perf gains the names of code of which LuaJIT and HotSpot tell it nothing."""

import re
from collections import Counter
from pathlib import Path

from support import java, jitdump, perf
from support.sandbox import PROGRAMS

SPIN = """
local function spin(n) local x = 1 for i = 1, n do x = (x * 3 + i) % 1000003 end return x end
spin(1e6) print("warm") io.stdout:flush()
while os.clock() < tonumber(arg[1]) do spin(1e6) end
"""


def named_share(found):
    return sum(count for name, count in found.items() if "spin.lua" in name) / found.total()


def test_a_perf_map_of_a_running_process(box):
    box.path("spin.lua").write_text(SPIN)
    program = box.start("luajit", "spin.lua", 100)
    program.stdout.readline()
    perf.attach(box, program.pid)
    assert named_share(perf.own_samples(box)) == 0
    file = Path(f"/tmp/perf-{program.pid}.map")
    try:
        box.jitscope("export", "-p", program.pid, "-f", "perf-map", "-o", "/tmp")
        found = perf.own_samples(box)
        assert named_share(found) > 0.9
        name, count = found.most_common(1)[0]
        assert box.stacks("perf.data").ending(name).total() == count
    finally:
        file.unlink(missing_ok=True)

    box.jitscope("export", "-p", program.pid, "-o", "live.dump")
    listed = [
        box.json("code", *source)["functions"] for source in (["live.dump"], ["-p", program.pid])
    ]
    dumped, live = ({(row["address"], row["size"]) for row in rows} for rows in listed)
    assert dumped
    assert dumped <= live


def test_a_jitdump_of_a_recording_is_injected(box):
    classes = java.classes(box.toolbox, PROGRAMS / "hot_loop")
    command = [java.home(17) / "bin/java", "-XX:-Inline", "-cp", classes, "HotLoop"]
    script = '"$0" record -- "$@" && "$0" export -f jitdump -o .'
    perf.record(box, "-k", "mono", "--", "sh", "-c", script, box.toolbox.jitscope, *command)
    assert perf.own_samples(box)["HotLoop.churn"] == 0
    box.run("perf", "inject", "--jit", "-i", "perf.data", "-o", "named.data")
    count = perf.own_samples(box, "named.data")["HotLoop.churn"]
    assert count > 50
    lines = box.run("perf", "script", "-i", "named.data", "-F", "ip,srcline", "-S", "HotLoop.churn")
    # Which of the loop's two lines gets the samples depends on the processor's skid.
    assert lines.stdout.count("HotLoop.java:8") + lines.stdout.count("HotLoop.java:9") > count / 2
    assert box.stacks("named.data").ending("HotLoop.churn").total() == count

    files = box.run("perf", "script", "-i", "named.data", "-F", "ip,dso", "-S", "HotLoop.churn")
    ((hottest, _),) = Counter(re.findall(r"\((.*jitted-.*)\)", files.stdout)).most_common(1)
    table = box.run("objdump", "--dwarf=decodedline", hottest).stdout
    assert {"8", "9"} <= set(re.findall(r"HotLoop\.java +(\d+)", table)) <= {"8", "9", "10"}


def test_a_map_gives_each_address_to_its_last_holder(box):
    loads = jitdump.load("old", 0x1000, b"\x90" * 32) + jitdump.load("new", 0x1008, time=2)
    box.path("in.dump").write_bytes(jitdump.header() + loads)
    lines = box.jitscope("export", "in.dump", "-f", "perf-map").stdout
    assert lines == "1000 8 old\n1008 2 new\n100a 16 old\n"
    assert "-p: 1234" in box.refusal("export", "in.dump", "-f", "perf-map", "-p", 7, status=2)
    box.path("a.folded").write_text("a;b 1\n")
    assert "no JIT" in box.refusal("export", "a.folded", "-o", "a.map")
    assert not box.path("a.map").exists()
