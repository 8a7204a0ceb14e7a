"""perf.data: fresh recordings beside `perf report`, and public files from other versions."""

import gzip
import random
import shutil
from collections import Counter

import pytest

from support import machine, perf
from support.sandbox import IS_ROOT

DWARF = ["--call-graph", "dwarf"]
HOT = ["sixty", "thirty", "ten"]


def physical_functions(box, file="perf.data", **options):
    """Our own samples by function, with inlined calls in their hosts, as perf has them."""
    found = Counter()
    for stack, count in box.stacks(file, "--tiers", **options).items():
        found[[frame for frame in stack if not frame.endswith("_[i]")][-1]] += count
    return found


def assert_totals_are_perfs(box, file="perf.data"):
    ours, theirs = physical_functions(box, file), perf.own_samples(box, file)
    assert ours.total() == theirs.total()
    assert [ours[name] for name in HOT] == [theirs[name] for name in HOT]
    assert ours["sixty"] > 30


@pytest.fixture(scope="module")
def dwarf(module_box):
    perf.record(module_box, *DWARF, "--", module_box.compile("shares.c"), 200)
    return module_box


def test_dwarf_samples_are_unwound_and_add_up_to_perfs(dwarf):
    assert_totals_are_perfs(dwarf)
    stacks = dwarf.stacks("perf.data")
    assert stacks.through("inlined_thirty") == stacks.through("_start", "main", "thirty", "inl*")
    assert stacks.percent(stacks.whole()) > 98
    info = dwarf.json("info", "perf.data")
    assert (info["engine"], info["requested_hz"], info["warnings"]) == ("perf.data", 1000, [])


def test_every_viewing_command_takes_it(dwarf):
    (function,) = dwarf.json("annotate", "perf.data", "sixty")["functions"]
    assert function["samples"] == physical_functions(dwarf)["sixty"]
    assert any(row["samples"] and row["text"] and row["line"] for row in function["instructions"])
    assert "sixty" in dwarf.jitscope("report", "perf.data").stdout
    assert dwarf.json("code", "perf.data")["functions"] == []
    dwarf.jitscope("diff", "perf.data", "perf.data")
    dwarf.jitscope("export", "perf.data", "-o", "page.html")
    dwarf.path("perf.data.gz").write_bytes(gzip.compress(dwarf.path("perf.data").read_bytes(), 1))
    assert dwarf.stacks("perf.data.gz") == dwarf.stacks("perf.data")


@pytest.mark.parametrize(
    "flags", [[], ["-z", *DWARF], ["--buildid-mmap", "-d", "-R", "--sample-identifier", *DWARF]]
)
def test_other_ways_of_recording(box, flags):
    perf.record(box, *flags, "--", "sh", "-c", '"$0" 100 & "$0" 100; wait', box.compile("shares.c"))
    assert_totals_are_perfs(box)
    stacks = box.stacks("perf.data")
    assert stacks.through("sixty") == stacks.through("_start" if flags else "[truncated]", "sixty")
    assert box.json("info", "perf.data")["process_count"] >= 2


def test_a_pipe(box):
    record = "perf record -N -e cpu-clock:u --user-callchains -F 1000 --call-graph dwarf -o -"
    script = f'{record} -- sh -c \'"$0" 200 >/dev/null\' "$1" | tee perf.data | "$0" report -'
    result = box.run("sh", "-c", script, box.toolbox.jitscope, box.compile("shares.c"))
    assert "sixty" in result.stdout
    assert_totals_are_perfs(box)


def test_call_chains_of_a_process_that_already_ran(box):
    program = box.start(box.compile("shares.c", "-O0", "-fno-omit-frame-pointer"), 60000)
    program.stdout.readline()
    perf.attach(box, program.pid, "-g")
    assert_totals_are_perfs(box)
    stacks = box.stacks("perf.data", "--threads").through("sixty")
    assert stacks.share(f"[shares {program.pid}/{program.pid}]", "main", "sixty") > 98


def test_several_events(box):
    events = "cpu-clock:u,page-faults/period=1/u"
    perf.record(box, "--", box.compile("shares.c"), 100, event=events)
    lines = box.run("perf", "script", "-F", "event").stdout.split()
    faults = lines.count("page-faults/period=1/u:")
    assert box.stacks("perf.data").total() == len(lines) > faults > 0
    assert "several events" in box.warnings("perf.data")
    assert box.stacks("perf.data", "--event", "page-faults/period=1/u").total() == faults


def test_a_group_that_its_leader_reads(box):
    perf.record(box, "--", box.compile("shares.c"), 100, event="{cpu-clock,task-clock}:uS")
    rows = [
        row.split() for row in box.run("perf", "script", "-F", "period,event").stdout.split("\n")
    ]
    counted = sum(int(row[0]) for row in rows if row and row[1].startswith("task-clock"))
    name = next(row[1] for row in rows if row[1].startswith("task-clock")).removesuffix(":")
    assert box.stacks("perf.data", "--event", name).total() == counted


@pytest.mark.parametrize(
    ("variant", "flags", "is_timed"),
    [("dump", ["-k", "mono"], True), ("dump", [], False), ("map", ["-k", "mono"], False)],
)
def test_jit_code_whose_address_is_reused(box, variant, flags, is_timed):
    toy = box.compile("perf_files/toy_jit.c")
    pid = int(perf.record(box, *flags, *DWARF, "--", toy, "reuse", variant).stdout)
    if variant == "map":
        shutil.move(f"/tmp/perf-{pid}.map", box.folder)
    stacks = box.stacks("perf.data")
    first, second = (stacks.through("_start", "main", name).total() for name in ("first", "second"))
    assert first + second > 0.9 * stacks.total()
    assert first > 0.3 * stacks.total() if is_timed else first == 0
    assert box.json("info", "perf.data")["ambiguous_stacks"] == (0 if is_timed else second)
    assert ("reused" in box.warnings("perf.data")) != is_timed


@pytest.mark.breadth
def test_node_with_its_jitdump(box):
    script = box.copy("hot_loop/hot_loop.js")
    perf.record(
        box, "-k", "mono", "--call-graph", "dwarf,16384", "--", "node", "--perf-prof", script
    )
    stacks = box.stacks("perf.data").ending("churn (*")
    assert stacks.share("_start", "node::Start", "churn (*") > 98
    versions = box.json("annotate", "perf.data", "churn")["functions"]
    assert any(machine.HOT_CONSTANT in row["text"] for row in versions[0]["instructions"])


@pytest.mark.parametrize("flags", [[], ["--no-buildid"]])
def test_another_build_lends_no_names(box, flags):
    original, program = box.compile("shares.c"), box.path("bin/shares")
    program.parent.mkdir()
    shutil.copy(original, program)
    perf.record(box, *flags, "--", program, 100)
    shutil.copy(box.compile("shares.c", "-O0", "-fno-omit-frame-pointer"), program)
    assert box.stacks("perf.data").share("[unknown code in shares]") > 80
    assert str(program) in box.warnings("perf.data")
    if not flags:
        box.copy(original)
        assert box.stacks("perf.data").share("sixty") > 30


@pytest.mark.skipif(not IS_ROOT, reason="only root may sample the kernel")
def test_the_kernel_has_names_for_root(box):
    copy = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=40"]
    perf.record(box, *DWARF, "--", *copy, root=True)
    name, count = perf.own_samples(box, root=True).most_common(1)[0]
    stacks = box.stacks("perf.data", root=True).ending(name)
    assert stacks.total() == count
    entry = machine.pick(x86_64="do_syscall_64", aarch64="do_el0_svc")
    assert stacks.share("__libc_start_main", "*read", entry) > 90


def test_a_cut_file_gives_what_it_holds(dwarf):
    content = dwarf.path("perf.data").read_bytes()
    dwarf.path("cut.data").write_bytes(content[: len(content) // 2 + 1])
    assert 0 < dwarf.stacks("cut.data").total() < dwarf.stacks("perf.data").total()
    assert "ends inside a record" in dwarf.warnings("cut.data")
    # When perf is killed, the size of the data stays 0.
    end = sum(int.from_bytes(content[at : at + 8], "little") for at in (40, 48))
    dwarf.path("killed.data").write_bytes(content[:48] + bytes(8) + content[56:end])
    assert dwarf.stacks("killed.data").total() == dwarf.stacks("perf.data").total()
    assert "did not finish" in dwarf.warnings("killed.data")
    dwarf.path("stub.data").write_bytes(content[:60])
    assert "header is cut short" in dwarf.refusal("report", "stub.data")
    dwarf.path("big.data").write_bytes(b"2ELIFREP" + content[8:200])
    assert "big-endian" in dwarf.refusal("report", "big.data")


def test_damage_never_crashes(box):
    perf.record(box, "--call-graph", "dwarf,256", "--", box.compile("shares.c"), 10)
    content, chance = box.path("perf.data").read_bytes(), random.Random(1)
    for _ in range(12):
        damaged = bytearray(content)
        for _ in range(30):
            damaged[chance.randrange(8, len(damaged))] = chance.choice([0, 1, 9, 0x80, 0xFF])
        box.path("damaged.data").write_bytes(damaged)
        assert box.jitscope("report", "damaged.data", status=None).returncode in (0, 1)


@pytest.mark.parametrize(
    ("name", "samples", "lost", "function"),
    [
        ("quipper/callgraph-3.8.data", 1768, 0, "[unknown code in chrome]"),
        ("quipper/lost_samples-4.4.data", 191, 2, "[unknown code in ld-2.23.so]"),
        ("quipper/singleprocess-3.8.data", 13, 0, "[kernel]"),
        ("linux-perf-data/sleep.data", 7, 0, "[unknown code in ld-linux-x86-64.so.2]"),
        ("linux-perf-data/fibo.compressed2.pipe.data", 547, 0, "[unknown code in fib_example]"),
    ],
)
def test_public_files(box, public_data, name, samples, lost, function):
    box.path("perf.data").write_bytes((public_data / name).read_bytes())
    info = box.json("info", "perf.data")
    assert (info["samples"], info["lost"]) == (samples, lost)
    assert not any("up to there" in line or "damaged" in line for line in info["warnings"])
    assert box.stacks("perf.data").share(function) > 20


def test_without_a_build_id_the_program_beside_it_is_used_and_told(box):
    box.run("mkdir", "there")
    box.run("cp", box.compile("shares.c"), "there")
    perf.record(box, "--no-buildid", "--", "there/shares", 100, output="there/perf.data")
    box.run("mv", "there", "moved")
    assert box.stacks("moved/perf.data").through("sixty")
    assert "no build id for moved/shares" in box.warnings("moved/perf.data")
