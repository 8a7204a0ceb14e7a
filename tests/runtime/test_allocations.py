"""`record -e alloc` on HotSpot, against the JVM's own count and a real JVMTI agent."""

import re
import subprocess

import pytest

from support import java, rounds
from support.sandbox import wait_until

breadth, statistical = pytest.mark.breadth, pytest.mark.statistical
ALLOC = ("--event", "alloc")
SMALL_HEAP = "-Xmx64m"
SWITCHES = {
    "_ZN11JvmtiExport33_should_post_sampled_object_allocE": 1,
    "_ZN17ThreadHeapSampler18_sampling_intervalE": 4,
    "_ZN17ThreadHeapSampler8_enabledE": 4,
}


def start(box, version, *arguments):
    return rounds.start(box, *java.java(box, version, SMALL_HEAP, *arguments))


def switches(program, version):
    """Those of the heap sampler's variables that this JVM has."""
    library = java.home(version) / "lib/server/libjvm.so"
    symbols = subprocess.check_output(["nm", library], text=True)
    with open(f"/proc/{program.pid}/maps") as maps:
        base = int(next(line for line in maps if "libjvm.so" in line).split("-")[0], 16)
    values = {}
    with open(f"/proc/{program.pid}/mem", "rb", buffering=0) as memory:
        for address, name in re.findall(rf"^(\w+) . ({'|'.join(SWITCHES)})$", symbols, re.M):
            memory.seek(base + int(address, 16))
            values[name] = memory.read(SWITCHES[name])
    return values


@statistical
@pytest.mark.parametrize("version", [11, 17, 21, 25])
def test_bytes_have_their_true_split_and_total(box, version):
    program = start(box, version, "Allocates", 3000, 2500)
    truth = rounds.record_round(box, program, "-e", "alloc", "--alloc-interval", "1m")
    stacks = box.stacks(*ALLOC)
    assert stacks.total() == pytest.approx(truth, rel=0.1)
    arrays = stacks.ending("Allocates.arrays", "long[[]]")
    objects = stacks.ending("Allocates.objects", "Allocates$Small")
    assert stacks.percent(arrays) == pytest.approx(75, abs=3)
    assert stacks.percent(objects) == pytest.approx(25, abs=3)
    counts = box.stacks("--event", "objects")
    assert counts.share("Allocates$Small") == pytest.approx(100 * 10 / 11, abs=3)


@statistical
def test_the_interval_follows_the_rate_and_the_total_stays_true(box):
    program = start(box, 17, "Allocates", 9000, 3000)
    truth = rounds.record_round(box, program, "-e", "alloc")
    assert box.stacks().total() == pytest.approx(truth, rel=0.1)
    info, table = box.json("info"), box.jitscope("report").stdout
    samples = int(re.search(r"named; ([\d,]+) samples", table)[1].replace(",", ""))
    assert 200 < samples / info["duration_seconds"] < 900


@pytest.mark.parametrize(
    ("version", "flag"),
    [
        pytest.param(17, "-XX:+UseSerialGC", marks=pytest.mark.arm64),
        (11, "-XX:+UseG1GC"),
        pytest.param(11, "-Xint", marks=breadth),
        pytest.param(17, "-XX:+UseZGC", marks=breadth),
        pytest.param(17, "-XX:+UseShenandoahGC", marks=breadth),
        pytest.param(21, "-XX:+UseParallelGC", marks=breadth),
        pytest.param(25, "-XX:+UseZGC", marks=breadth),
        pytest.param(25, "-XX:+UseCompactObjectHeaders", marks=breadth),
        pytest.param(27, "-XX:TieredStopAtLevel=1", marks=breadth),
    ],
)
def test_no_site_has_the_class_of_another(box, version, flag):
    program = start(box, version, flag, "Allocates", 100, 500)
    rounds.record_round(box, program, "-e", "cpu,alloc", "--alloc-interval", "512k")
    stacks = box.stacks(*ALLOC)
    for site, name in (("arrays", "long[]"), ("objects", "Allocates$Small")):
        leaves = {stack[-1] for stack in stacks.through("Allocates.work", f"Allocates.{site}")}
        assert leaves == {name}


@pytest.mark.parametrize("version", [11, pytest.param(25, marks=breadth)])
def test_our_writes_are_undone(box, version):
    program = start(box, version, "Allocates", 10)
    before = switches(program, version)
    recorder = rounds.begin(box, program, "-e", "alloc", "--alloc-interval", "3m")
    assert all(switches(program, version)[name] != before[name] for name in before)
    rounds.end(recorder)
    assert switches(program, version) == before


@pytest.mark.parametrize("version", [21, pytest.param(25, marks=breadth)])
def test_after_a_kill_threads_end_cleanly_and_an_agent_can_come(box, version):
    program = start(box, version, "BriefThreads")
    before = switches(program, version)
    recorder = rounds.begin(box, program, "-e", "alloc", "--alloc-interval", "512k")
    recorder.kill()
    recorder.wait()
    assert switches(program, version) != before
    assert rounds.run_round(program) == 0

    rounds.record_round(box, program, "-e", "alloc")
    assert box.stacks().through("BriefThreads.allocate", "int[[]]")
    assert switches(program, version) == before

    agent = java.library(box, "sampling_agent.c")
    box.run(java.home(version) / "bin/jcmd", program.pid, "JVMTI.agent_load", agent)
    assert rounds.run_round(program) == 0 and box.path("events").stat().st_size > 0


@pytest.mark.parametrize("version", [11, *(pytest.param(v, marks=breadth) for v in (17, 21, 27))])
def test_an_agent_keeps_its_settings(box, version):
    agent = java.library(box, "sampling_agent.c")
    program = start(box, version, f"-agentpath:{agent}", "Allocates", 200, 1000)
    before = switches(program, version)
    recorder = rounds.begin(box, program, "-e", "alloc", "--alloc-interval", "64m")
    assert switches(program, version) == before
    truth = rounds.run_round(program)
    rounds.end(recorder)
    assert switches(program, version) == before
    assert truth / 2 < box.stacks().total() < 2 * truth, "weighed by the agent's interval"


def test_an_agent_that_comes_meanwhile_keeps_its_events(box):
    program = start(box, 17, "Allocates", 100)
    recorder = rounds.begin(box, program, "-e", "alloc")
    agent = java.library(box, "sampling_agent.c")
    box.run(java.home(17) / "bin/jcmd", program.pid, "JVMTI.agent_load", agent)
    rounds.end(recorder)
    before = box.path("events").stat().st_size
    rounds.run_round(program)
    assert box.path("events").stat().st_size > before + 30


def test_a_launched_jvm_is_sampled_under_a_shell(box):
    command = java.java(box, 17, SMALL_HEAP, "Allocates", 20, 1000)
    recorder = box.start_jitscope(
        "record", "-e", "alloc", "--", "sh", "-c", '"$@"; :', "sh", *command
    )
    recorder.stdout.readline()
    wait_until(lambda: rounds.run_round(recorder) and box.json("info")["samples"])
    assert "allocated, from" in recorder.communicate("")[1]
    assert box.stacks().through("Allocates.main", "Allocates.work")


def refusal(box, *arguments, status=1):
    line = box.refusal("record", "-e", "alloc", *arguments, status=status)
    assert not box.path("profile.jitscope").exists()
    return line


def test_another_runtime_is_refused_before_it_starts(box):
    assert "no Java launcher" in refusal(box, "--", "touch", "ran")
    assert not box.path("ran").exists()
    assert "no JVM" in refusal(box, "-p", box.start("sleep", 60).pid)


def test_a_jvm_without_the_sampler_is_refused(box):
    assert "JDK 11" in refusal(box, "--", *java.java(box, 8, "Allocates", 1))
    jdk = java.altered_jdk(box, 17)
    subprocess.run(["strip", jdk / "lib/server/libjvm.so"], check=True)
    command = (jdk / "bin/java", *java.java(box, 17, "Allocates", 1)[1:])
    assert "stripped" in refusal(box, "--", *command)
    assert "stripped" in refusal(box, "-p", rounds.start(box, *command).pid)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--engine", "ptrace"], "perf events"),
        (["--alloc-interval", "12 monkeys"], "such as 512k"),
        (["--alloc-interval", "nan"], "such as 512k"),
        (["-c", "1000"], "--alloc-interval"),
    ],
)
def test_options_that_cannot_work_are_refused(box, flags, words):
    assert words in refusal(box, *flags, "--", "sh", "-c", "true", status=2)


def test_a_script_that_starts_no_jvm_is_said_to(box):
    assert "no JVM" in box.jitscope("record", "-e", "alloc", "--", "sh", "-c", "true").stderr
