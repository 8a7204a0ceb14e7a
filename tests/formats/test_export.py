"""Each export is read by the program that it is for, which must find our totals."""

import gzip
import io
import json
import re
from collections import Counter

import pytest

from support.sandbox import ROOT, wait_until
from support.stacks import Stacks

ODD = 'main;(odd) "name\\" <é>;leaf_[k] 7\nmain;a;b;a;b 5\nmain;a;a 3\n[truncated];b 2\n'


class Subject:
    def __init__(self, box, file):
        self.box, self.file = box, file
        self.stacks = box.stacks(file)
        self.own, self.inclusive = Counter(), Counter()
        for stack, count in self.stacks.items():
            self.own[stack[-1]] += count
            self.inclusive.update(dict.fromkeys(stack, count))

    def assert_totals(self, expected, rows):
        """Rows are names with counts. One name in two modules may be on one stack twice."""
        found, times = Counter(), Counter()
        for name, count in rows:
            found[name.replace(";", ":")] += count
            times[name.replace(";", ":")] += 1
        for name in found | expected:
            if expected is self.own or times[name] < 2:
                assert found[name] == expected[name], name

    def export(self, name, *flags):
        self.box.jitscope("export", self.file, "-o", name, *flags)
        return self.box.path(name)


@pytest.fixture(scope="module")
def node(module_box):
    module_box.record("node", module_box.copy("hot_loop/hot_loop.js"), hz=1000)
    return Subject(module_box, "profile.jitscope")


@pytest.fixture(scope="module")
def odd(module_box):
    module_box.path("odd.folded").write_text(ODD)
    return Subject(module_box, "odd.folded")


@pytest.fixture(params=["node", "odd"])
def subject(request):
    return request.getfixturevalue(request.param)


def pprof(box, *arguments):
    return box.run("go", "tool", "pprof", "-symbolize=none", *arguments).stdout


def pprof_stacks(box, file, *flags):
    stacks = Stacks()
    traces = pprof(box, "-traces", "-sample_index=samples", *flags, file)
    for trace in re.split(r"-+\+-+\n", traces)[1:-1]:
        lines = [line for line in trace.splitlines() if line[10] != ":"]
        frames = [line[13:].removesuffix(" (inline)").replace(";", ":") for line in lines]
        stacks[tuple(reversed(frames))] += int(lines[0][:10])
    return stacks


def test_pprof_has_every_stack(subject):
    assert pprof_stacks(subject.box, subject.export("out.pb.gz")) == subject.stacks


def test_pprof_has_times_tiers_and_the_users_labels(node):
    file = node.export("labelled.pprof", "--label", "service=a=b", "--label", "zone=é")
    chosen = pprof_stacks(node.box, file, "-tagfocus=tier=^native$", "-tagignore=zone=x")
    assert chosen == node.box.stacks("--tier", "native")
    raw = pprof(node.box, "-raw", file)
    assert "samples/count cpu/nanoseconds[dflt]" in raw
    times = re.findall(r"^ +\d+ +(\d+): .*\n.*service:\[a=b\].*zone:\[é\]", raw, re.MULTILINE)
    assert sum(map(int, times)) == node.stacks.total() * 1_000_000
    assert re.search(r"Mappings\n1: \S+ /\S*node", raw)


def test_pprof_tells_wall_time_from_cpu_time(box):
    box.record("sleep", "0.3", hz=1000, flags=["--wall"])
    box.jitscope("export", "-o", "wall.pb.gz")
    raw = pprof(box, "-raw", "wall.pb.gz")
    assert "samples/count cpu/nanoseconds wall/nanoseconds[dflt]" in raw
    blocked = re.findall(r"^ +\d+ +(\d+) +(\d+): .*\n.*state:\[blocked\]", raw, re.MULTILINE)
    assert {cpu for cpu, _ in blocked} == {"0"}
    assert sum(int(wall) for _, wall in blocked) > 0.2e9


def test_counters_are_carried(box):
    flags = ["-e", "task-clock,page-faults"]
    box.record(box.compile("faults.c"), 1, 2, 2000, hz=1000, flags=flags)
    faults = box.stacks("--event", "page-faults").total()
    for flags in ([], ["--event", "page-faults"]):
        box.jitscope("export", "-o", "out.pb.gz", *flags)
        top = pprof(box, "-top", "-sample_index=page-faults", "out.pb.gz")
        assert f" of {faults} total" in top
        box.jitscope("export", "-o", "out.callgrind", *flags)
        table = box.run("callgrind_annotate", "--show=page_faults", "out.callgrind").stdout
        assert f"{faults:,} (100.0%)  PROGRAM TOTALS" in table


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["-f", "pprof", "--label", "x"], "KEY=VALUE"), (["-f", "folded", "--label", "a=b"], "pprof")],
)
def test_bad_labels_are_refused(odd, flags, words):
    assert words in odd.box.refusal("export", odd.file, *flags, status=2)


def test_a_name_that_ends_in_gz_is_gzipped(odd):
    file = odd.export("again.folded.gz")
    assert Stacks.parse(odd.box.run("zcat", file).stdout) == odd.stacks


def test_speedscope_fits_its_schema_and_has_every_stack(subject):
    file = subject.export("out.speedscope.json")
    check = """
        const valid = new (require('ajv'))({strict: false}).compile(
            require('speedscope/dist/release/file-format-schema.json'));
        if (!valid(require(process.argv[1]))) throw new Error(JSON.stringify(valid.errors));"""
    subject.box.run("node", "-e", check, file, cwd=ROOT, root=True)
    content = json.loads(file.read_text())
    names = [frame["name"].replace(";", ":") for frame in content["shared"]["frames"]]
    stacks = Stacks()
    for thread in content["profiles"]:
        assert sum(thread["weights"]) == thread["endValue"]
        unit = {"none": 1, "nanoseconds": 1_000_000}[thread["unit"]]
        for stack, weight in zip(thread["samples"], thread["weights"], strict=True):
            stacks[tuple(names[index] for index in stack)] += weight / unit
    assert stacks == subject.stacks


@pytest.fixture
def firefox(subject, optional_runtime):
    """Asks questions of the Firefox Profiler's client, which has loaded the subject."""
    node = optional_runtime("node/bin/node")
    settings = {
        "PROFILER_CLI_NO_SYMBOLICATE": "1",
        "PROFILER_CLI_SESSION_DIR": str(subject.box.path(subject.file[:3])),
    }

    def client(*arguments, **options):
        program = ROOT / "node_modules/.bin/profiler-cli"
        return subject.box.run(node, program, *arguments, env=settings, root=True, **options)

    # On a busy machine it gives up waiting for a daemon that starts all the same.
    client("load", subject.export("out.firefox.json.gz"), "--session", "test", status=None)
    try:
        wait_until(lambda: client("status", "--session", "test", status=None).returncode == 0)
        yield lambda *words: json.loads(client(*words, "--json", "--session", "test").stdout)
    finally:
        client("stop", "--all", status=None)


def test_the_firefox_profiler_finds_our_totals(subject, firefox):
    count = firefox("profile", "info")["threadCount"]
    everyone = ["--thread", ",".join(f"t-{index}" for index in range(count))]
    rows = firefox("thread", "functions", *everyone)["functions"]
    subject.assert_totals(subject.own, [(row["name"], row["selfSamples"]) for row in rows])
    subject.assert_totals(subject.inclusive, [(row["name"], row["totalSamples"]) for row in rows])
    if subject.file == "profile.jitscope":
        markers = firefox("thread", "markers", "--search", "churn", *everyone)
        versions = subject.box.json("code", "churn")["functions"]
        assert markers["filteredMarkerCount"] == len(versions)
        assert "optimized" in [row["categoryName"] for row in markers["byCategory"]]


def callgrind_rows(box, file, *flags):
    flags = ["--threshold=100", "--auto=no", "--show-percs=no", "--show=samples", *flags]
    result = box.run("callgrind_annotate", *flags, file, cwd="/")
    assert not result.stderr
    row = r"^ *([\d,]+) +(?:node:)?\S*?:(.*?)(?: \[\S+\])?$"
    rows = re.findall(row, result.stdout, re.MULTILINE)
    return [(name, int(count.replace(",", ""))) for count, name in rows if name != "[all]"]


def test_callgrind_annotate_finds_our_totals(subject):
    box, file = subject.box, subject.export("out.callgrind")
    subject.assert_totals(subject.own, callgrind_rows(box, file))
    subject.assert_totals(subject.inclusive, callgrind_rows(box, file, "--inclusive=yes"))


def protobuf_fields(message):
    """Pairs of a field's number and its value: a number, or bytes."""
    stream = io.BytesIO(message)

    def number():
        (byte,) = stream.read(1)
        return byte & 127 | (number() << 7 if byte & 128 else 0)

    while stream.tell() < len(message):
        key = number()
        yield key >> 3, stream.read(number()) if key & 7 else number()


def test_pprof_ids_count_up_in_the_order_of_the_file_as_parca_demands(subject):
    fields = list(protobuf_fields(gzip.decompress(subject.export("out.pb.gz").read_bytes())))
    mappings, locations, functions = (
        [dict(protobuf_fields(row))[1] for field, row in fields if field == table]
        for table in (3, 4, 5)
    )
    assert locations and functions
    for ids in (mappings, locations, functions):
        assert ids == list(range(1, len(ids) + 1))
