"""A JVM gives the addresses of freed code and methods to others, and we read it late."""

import re
import signal
import zipfile
from functools import cache
from itertools import pairwise

import pytest

from support import machine
from support.java import BUILD_JDK, altered_jdk, home, java
from support.lag import await_exit, await_idle, stopped
from support.sandbox import Sandbox, stall

HZ = 2048
CHAINS = 300
CURE = "-Xnoclassgc and -XX:ReservedCodeCacheSize=512m"
breadth = pytest.mark.breadth


def mixing(pattern, modulus=CHAINS):
    """Whether a stack holds the frames of two numbers that never call each other."""
    return lambda stack: len({int(n) % modulus for n in re.findall(pattern, ";".join(stack))}) > 1


def chain_source(n):
    """outerN is interpreted. It calls middleN, which calls innerN. Frames are of several sizes."""
    values = [f"v{i}" for i in range(4 + n % 3 * 6)]
    steps = "".join(f"{v} += k / (k | {i + 1});" for i, v in enumerate(values * 2))
    loop = (
        f"long {', '.join(f'{v} = x' for v in values)}; for (int k = 0; k < 5000; k++) {{{steps}}}"
    )
    total = " + ".join(values)
    return f"""
        static long inner{n}(long x) {{ {loop} return {total}; }}
        static long middle{n}(long x) {{ {loop} return inner{n}(x) + {total}; }}
        static void outer{n}() {{ sum += middle{n}(sum); }}"""


@cache
def chains(toolbox):
    """A program with more code than its cache holds. For each line it runs, and prints its pid."""
    folder = toolbox.folder / "chains"
    folder.mkdir()
    (folder / "Chains.java").write_text(f"""
        public class Chains {{
            static long sum;
            {"".join(map(chain_source, range(CHAINS)))}
            public static void main(String[] arguments) throws Exception {{
                // This needs room in the code cache, so it comes before that is full.
                long pid = ProcessHandle.current().pid();
                System.out.println();
                while (System.in.read() >= 0) {{
                    {"".join(f"outer{n}();" for n in range(CHAINS))}
                    System.out.println(pid);
                }}
            }}
        }}""")
    machine.build(BUILD_JDK / "bin/javac", "-J-XX:TieredStopAtLevel=1", folder / "Chains.java")
    return folder


def record_chains(box, jdk, *flags, misses_end=True):
    """The recorder is stopped for whole rounds."""
    only = [f"-XX:CompileCommand=compileonly,Chains::{name}*" for name in ("middle", "inner")]
    compiler = ["-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:-Inline", "-XX:CompileCommand=quiet"]
    small = ["-XX:InitialCodeCacheSize=1600k", "-XX:ReservedCodeCacheSize=1600k", "-Xlog:disable"]
    command = [jdk / "bin/java", "-cp", chains(box.toolbox), *compiler, *only, *small, *flags]
    recorder = box.start_jitscope("record", "-F", HZ, "--", *command, "Chains")
    pids = (int(line) for line in recorder.stdout if line.strip().isdigit())

    def run_round():
        print(file=recorder.stdin, flush=True)
        return next(pids)

    pid = run_round()
    with stopped(recorder):
        run_round()
        run_round()
    await_idle(recorder)
    with stopped(recorder):
        if misses_end:
            run_round()
        recorder.stdin.close()
        await_exit(pid)
    warnings = recorder.stderr.read()
    assert recorder.wait() == 0
    return box.stacks("--thread", "main").through("Chains.main"), warnings


def assert_true_chains(stacks):
    assert stacks.ending("Chains.outer*", "Chains.middle*", "Chains.inner*").total() > 20
    assert not stacks.where(mixing(r"Chains\.[a-z]+(\d+)"))
    callers = {"outer": "Chains.main", "middle": "Chains.outer", "inner": "Chains.middle"}
    for stack in stacks:
        for caller, frame in pairwise(stack):
            role = re.fullmatch(r"Chains\.([a-z]+)\d+", frame)
            assert not role or caller.startswith((callers[role[1]], "[unknown Java")), stack


@pytest.mark.parametrize(
    ("version", "flags"),
    [
        (17, "-XX:+UseSerialGC"),
        (25, "-XX:+UseSerialGC"),
        pytest.param(21, "-XX:+UseG1GC -XX:-UsePerfData", marks=breadth),
    ],
)
def test_replaced_code_does_not_lend_its_name(box, version, flags):
    stacks, _ = record_chains(box, home(version), *flags.split())
    assert_true_chains(stacks)
    assert stacks.unknown(), "no code was replaced unseen"


@breadth
@pytest.mark.parametrize("version", [17, 25])
def test_nor_does_it_in_a_library_without_symbols(box, version):
    jdk = altered_jdk(box, version)
    machine.build("strip", jdk / "lib/server/libjvm.so")
    assert_true_chains(record_chains(box, jdk, "-XX:+UseSerialGC")[0])


@pytest.mark.parametrize("version", [17, 25])
def test_with_room_for_all_code_a_late_reading_names_it(box, version):
    stacks, warnings = record_chains(box, home(version), *CURE.split(" and "), misses_end=False)
    assert_true_chains(stacks)
    assert stacks.percent(stacks.unknown()) < 1 and "unknown Java" not in warnings


@pytest.mark.parametrize("version", [17, 25])
def test_code_that_was_not_freed_keeps_its_name_after_the_end(box, version):
    flags = ["-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=240m"]
    recorder = box.start_jitscope("record", "--", *java(box, version, *flags, "Overloads"))
    pid = int(recorder.stdout.readline())
    await_idle(recorder)
    with stopped(recorder):
        print(file=recorder.stdin, flush=True)
        await_exit(pid)
    assert recorder.wait() == 0
    # A third of the work is done after the recorder has stopped.
    stacks = box.stacks()
    assert (stacks.through("Overloads.work*") + stacks.unknown()).share("Overloads.work*") > 75


def test_code_that_is_first_sampled_too_late_to_read_is_told_to_lack_its_inlined_calls(box):
    command = java(box, 17, "-Xbatch", "-XX:ReservedCodeCacheSize=240m", "Overloads")
    recorder = box.start_jitscope("record", "-F", HZ, "--paused", "--", *command)
    pid = int(recorder.stdout.readline())
    await_idle(recorder)
    recorder.send_signal(signal.SIGUSR2)
    await_idle(recorder)
    with stopped(recorder):
        print(file=recorder.stdin, flush=True)
        await_exit(pid)
    assert "lack their lines and inlined calls" in recorder.communicate()[1]
    assert box.stacks().through("Overloads.*")


def collector(version, flags, *marks):
    return pytest.param((version, flags), marks=marks, id=f"{version} {flags}")


COLLECTORS = [
    collector(8, "-XX:+UseConcMarkSweepGC"),
    collector(11, "-XX:+UseG1GC", breadth),
    collector(27, "-XX:+UseG1GC", breadth),
    collector(17, "-XX:+UseParallelGC"),
    collector(17, "-XX:+UseZGC", breadth),
    collector(21, "-XX:+UseShenandoahGC", breadth),
    collector(21, "-XX:+UseG1GC -XX:-UseCompressedOops -XX:-UsePerfData"),
    collector(25, "-XX:+UseSerialGC -XX:+UseCompactObjectHeaders", breadth),
    collector(25, "-XX:+UseZGC"),
]
is_misnamed = mixing(r"(?:host|Guest)(\d+)", 3)


def start_churning(box, version, flags, milliseconds):
    """Until it churns, the program lets the recorder catch up before each collection."""
    small = ["-Xmx64m", "-XX:ReservedCodeCacheSize=3m"]
    command = java(box, version, *small, *flags.split(), "Churn", milliseconds)
    recorder = box.start_jitscope("record", "-F", HZ, "--", *command)
    while (line := recorder.stdout.readline()) == "waiting\n":
        await_idle(recorder)
        print(file=recorder.stdin, flush=True)
    return recorder, int(line)


@pytest.fixture(scope="module", params=COLLECTORS)
def churned(toolbox, request):
    box = Sandbox(toolbox)
    recorder, _ = start_churning(box, *request.param, 400)
    assert int(recorder.communicate()[0].split()[-1]) >= 5, "classes were not unloaded"
    yield box.stacks("--thread", "main").through("Churn.main")
    box.close()


def test_deoptimisation_unloading_and_flushing_give_no_wrong_name(churned):
    assert churned.percent(churned.whole()) > 99
    upset = churned.through("Churn.upset")
    assert upset.share("Churn.deoptimize", "Churn.trusting", "Churn.middle", "Churn.upset") > 99
    assert not churned.through("Churn.host?").where(is_misnamed)


@pytest.mark.statistical
def test_what_is_read_before_a_collection_has_its_name(churned):
    """A concurrent collector may also start by itself, between a sample and its reading."""
    read_in_time = churned.through("Churn.hostSlowly", "Churn.host?")
    assert read_in_time.share("Churn.run", "Churn$Guest*") > 50
    assert not read_in_time.unknown()


def record_stalled_churn(box, version, flags):
    recorder, pid = start_churning(box, version, flags, 900)
    stall(recorder, 15, 0.01, 0.07)
    assert recorder.stdout.readline() == "waiting\n"
    await_idle(recorder)
    with stopped(recorder):
        print(file=recorder.stdin, flush=True)
        await_exit(pid)
    unloaded, warnings = recorder.communicate()
    assert recorder.returncode == 0
    return box.stacks("--thread", "main"), int(unloaded), warnings


@pytest.mark.parametrize("jvm", COLLECTORS)
def test_a_recorder_that_stalls_gives_no_wrong_name(box, jvm):
    version, flags = jvm
    stacks, unloaded, warnings = record_stalled_churn(box, version, flags)
    assert unloaded >= 5 and CURE in warnings
    hosted = stacks.through("Churn.host?", "Churn.run")
    assert hosted.total() > 200
    assert not hosted.where(is_misnamed)
    # What cannot be unloaded keeps its name. JDK 8 does not say which classes those are.
    if version > 8:
        assert stacks.whole().through("JavaMain", "call_stub").share("Churn.main") > 60


def test_a_class_that_comes_back_is_not_taken_to_have_stayed(box):
    command = java(box, 17, "-XX:+UseSerialGC", "-Xint", "Churn", 0, 2)
    recorder = box.start_jitscope("record", "-F", HZ, "--", *command)

    def go_on(steps):
        for _ in range(steps):
            print(file=recorder.stdin, flush=True)
            assert recorder.stdout.readline() == "waiting\n"

    assert recorder.stdout.readline() == "waiting\n"
    for _ in range(3):
        await_idle(recorder)
        go_on(1)
    await_idle(recorder)
    with stopped(recorder):
        go_on(4)  # another guest comes and goes, and the last is loaded again
    await_idle(recorder)
    recorder.communicate()
    hosted = box.stacks().through("Churn.host?")
    assert hosted.through("Churn$Guest101.*") and not hosted.where(is_misnamed)


def test_classes_that_cannot_unload_keep_their_names(box):
    stacks, unloaded, warnings = record_stalled_churn(box, 17, CURE.replace(" and", ""))
    assert unloaded == 0 and CURE not in warnings
    assert stacks.through("Churn.host?").share("Churn$Guest*") > 50


@pytest.mark.parametrize("version", [17, pytest.param(25, marks=breadth)])
def test_a_redefined_method_does_not_lend_its_name(box, version):
    with zipfile.ZipFile(box.path("agent.jar"), "w") as jar:
        manifest = "Premain-Class: Redefined\nCan-Redefine-Classes: true\n"
        jar.writestr("META-INF/MANIFEST.MF", manifest)
    flags = ["-Xint", "-XX:+UseSerialGC", "-javaagent:agent.jar"]
    calls = box.record(*java(box, version, *flags, "Redefined", 800), hz=HZ).through("*.call?")
    assert calls.ending("*.work?").total() > 40
    assert not calls.where(mixing(r"Redefined.*?\.(?:call|work)(\d)"))
