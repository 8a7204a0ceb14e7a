"""Stacks of real JVMs, started with no flag for our sake."""

import json
import re
import time

import pytest

from support import machine
from support.java import HOMES, altered_jdk, classes, java, javac_on_itself, library
from support.lag import await_idle
from support.sandbox import PROGRAMS, Sandbox, wait_until

HZ = 2048
THREAD = "a name of more than 15 bytes ✓"
FLAG = "DebugNonSafepoints"
VERSIONS = [17, *(pytest.param(v, marks=pytest.mark.breadth) for v in (11, 21, 27)), 8, 25]


def known(box, version, *flags, milliseconds=250):
    return java(box, version, *flags, "Known", library(box, "known.c"), milliseconds)


def in_java(stacks):
    """Samples in Java or in what it called, once the VM has started."""
    is_java = re.compile(r"(java|jdk|com)\.|\[unknown Java|Known|Churn|Virtual|Server|Work").match
    return stacks.where(
        lambda stack: any(map(is_java, stack)) and "Threads::create_vm" not in stack
    )


def assert_whole_and_named(stacks, percent=99):
    stacks = in_java(stacks)
    assert stacks.percent(stacks.whole()) >= percent, stacks - stacks.whole()
    assert stacks.percent(stacks.unknown()) <= 100 - percent, stacks.unknown()


def line_with(text):
    lines = (PROGRAMS / "java/Known.java").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.fixture(scope="module", params=[pytest.param(17, marks=pytest.mark.arm64), *VERSIONS[1:]])
def phases(request, toolbox):
    box = Sandbox(toolbox)
    # A recorder that starts late would set the flag too late for the first phase.
    flags = ("-XX:+UnlockDiagnosticVMOptions", f"-XX:+{FLAG}")
    box.all = box.record(*known(box, request.param, *flags), hz=HZ)
    yield box
    box.close()


def listing(box, name, tier):
    versions = box.json("annotate", "profile.jitscope", name)["functions"]
    return max((v for v in versions if v["tier"] == tier), key=lambda v: v["samples"])


def test_stacks_are_whole(phases):
    assert_whole_and_named(phases.all)
    main = phases.all.through("Known.main")
    assert main.share("JavaMain", "call_stub", "Known.main") > 99
    assert phases.all.ending("Work.spin").share("Known.main") > 99.5


def calls_of_step(phases):
    steps = phases.all.through("Known.inlined").ending("Known.step")
    heavy = steps.ending("Known.inlined", "Known.mix", "Known.heavy", "Known.step")
    light = steps.ending("Known.inlined", "Known.mix", "Known.light", "Known.step")
    return steps, heavy, light


def test_inlined_calls_have_their_order(phases):
    steps, heavy, light = calls_of_step(phases)
    assert steps.percent(heavy + light) > 99.5
    marked = phases.stacks("--tiers").through("Known.mix*")
    assert marked.share("Known.heavy_[[]i]", "Known.step_[[]i]") > 50


@pytest.mark.statistical
def test_inlined_calls_have_their_shares(phases):
    steps, heavy, _ = calls_of_step(phases)
    assert steps.percent(heavy) == pytest.approx(75, abs=7)


@pytest.mark.statistical
@pytest.mark.parametrize("version", VERSIONS)
def test_a_launched_jvm_needs_no_flag_for_its_inlined_calls(box, version):
    stacks = box.record(*known(box, version, milliseconds=150), hz=HZ)
    assert stacks.through("Known.inlined").share("Known.mix", "Known.step") > 50


def test_jni_frames_have_their_order(phases):
    into_c = ("Known.jni", "Known.nativeWork", "Java_Known_nativeWork")
    assert phases.all.through("work_in_c").share(*into_c, "work_in_c") > 99
    back = (*into_c, "JavaCalls::call_helper", "call_stub", "Known.calledBack")
    assert phases.all.through("Known.calledBack").share(*back) > 99


@pytest.mark.statistical
def test_jni_frames_have_their_shares(phases):
    jni = phases.all.through("Known.jni")
    assert jni.share("work_in_c") == pytest.approx(25, abs=7)
    assert jni.share("Known.calledBack") == pytest.approx(75, abs=7)


def test_a_half_built_frame_has_its_true_caller(phases):
    tiny = phases.all.ending("Known$*.apply") + phases.all.ending("vtable chunks").through(
        "Known.tinyCalls"
    )
    assert tiny.total() > 50
    assert tiny == tiny.ending("Known.main", "Known.tinyCalls", "Known.dispatch", "*")


def test_stubs_and_the_vm_are_crossed(phases):
    assert phases.all.through("Known.stubs").share("*j*_arraycopy*") > 50
    throwing = phases.all.through("Known.exceptions")
    recursion = ["Known.fail"] * 6
    assert throwing.share(*recursion, "java.lang.Throwable.<init>", "JVM_FillInStackTrace") > 15


def test_threads_have_their_java_names(phases):
    stacks = phases.stacks("--threads")
    assert stacks.through("Known.longLoop").share(f"?{THREAD} *") == 100
    assert stacks.through("Known.main").share("?main *") == 100


def test_a_running_loop_is_compiled_in_place(phases):
    loop = listing(phases, "Known.longLoop", "C2 OSR")
    assert loop["samples"] > 0.3 * phases.all.through("Known.longLoop").total()
    hottest = max(loop["instructions"], key=lambda instruction: instruction["samples"])
    assert hottest["file"] == "Known.java"
    assert hottest["line"] - line_with("i < 100_000") in (0, 1)


@pytest.mark.statistical
def test_the_last_samples_before_exit_are_kept(phases):
    farewell = phases.all.through("Known.main", "Known.farewell")
    assert farewell.total() == pytest.approx(0.25 * HZ, rel=0.1)


def test_listings_say_what_the_vm_knows(phases):
    functions = phases.json("annotate", "profile.jitscope", "Known.*")["functions"]
    instructions = [i for function in functions for i in function["instructions"]]
    call, *accesses = {"x86_64": ("call", "test"), "aarch64": ("bl", "ld", "st")}[machine.ARCH]
    expected = {
        "safepoint poll": ("cmp", *accesses),
        "static call": (call,),
        "virtual call, through an inline cache": (call,),
        r"uncommon trap: (range_check|unstable_if), ": (f"{call} UncommonTrapBlob",),
        "class java.lang.IllegalStateException": ("mov", "cmp"),
        "profile of Known.": ("mov",),
        r"class long\[\]": ("mov", "cmp"),
        r"object Work\.class": ("mov",),
        "implicit null check": ("mov", "cmp", *accesses),
    }
    for remark, mnemonics in expected.items():
        texts = [i["text"] for i in instructions if re.search(remark, i.get("comment", ""))]
        assert texts, remark
        assert all(text.startswith(mnemonics) for text in texts), (remark, texts)
    assert {"verified entry", "exception handler"} <= {i.get("heading") for i in instructions}


@pytest.mark.parametrize(
    ("version", "flags", "tier"),
    [
        (17, "-Xint", "interpreted"),
        (25, "-Xint", "interpreted"),
        (21, "-XX:TieredStopAtLevel=1 -XX:-Inline", "C1"),
    ],
)
def test_lower_tiers(box, version, flags, tier):
    stacks = box.record(*known(box, version, *flags.split(), milliseconds=100), hz=HZ)
    assert_whole_and_named(stacks)
    steps = stacks.ending("Known.step")
    assert steps.total() > 50
    assert steps == steps.through("Known.inlined", "Known.mix", "Known.[hl]*", "Known.step")
    applied = stacks.ending("Known$*.apply")
    assert applied == applied.ending("Known.tinyCalls", "Known.dispatch", "*")
    of_tier = box.stacks("--tier", tier)
    assert of_tier.through("Known.mix").total() > 0.7 * stacks.through("Known.mix").total()
    rows = box.json("report", "--by", "line", "--tier", tier)["lines"]
    calls = {row["line"]: row["total"] for row in rows if row["name"].startswith("Known.mix ")}
    assert calls[line_with("heavy line")] > 1.5 * calls[line_with("light line")] > 0


@pytest.mark.parametrize("flags", ["-XX:+Inline", "-XX:-Inline"])
def test_an_overload_is_one_function_in_every_tier(box, flags):
    stacks = box.record(
        *java(box, 17, flags, "-XX:CompileThresholdScaling=5", "Overloads")
    ).through("Overloads.work*")
    pairs = {(stack[i - 1], f) for stack in stacks for i, f in enumerate(stack) if ".work" in f}
    assert pairs == {
        ("Overloads.ints", "Overloads.work(int)"),
        ("Overloads.longs", "Overloads.work(long)"),
    }
    assert box.stacks("--tier", "interpreted").through("Overloads.work(*)")


@pytest.mark.breadth
@pytest.mark.parametrize("version", HOMES)
@pytest.mark.statistical
def test_javac_on_real_sources(box, version):
    stacks = box.record(*javac_on_itself(box, version, ["parser", "tree", "util"]), hz=1024)
    compiler = stacks.through("com.sun.tools.javac.*")
    assert compiler.total() > 500
    assert compiler.share("com.sun.tools.javac.Main.main") >= 99, compiler - compiler.whole()
    assert stacks.percent(stacks.whole()) >= 98
    assert stacks.percent(stacks.unknown()) < 1


@pytest.mark.statistical
@pytest.mark.parametrize(
    ("version", "flag"),
    [
        (21, "-XX:+UseG1GC"),
        (25, "-Xint"),
        pytest.param(25, "-XX:+UseZGC", marks=pytest.mark.breadth),
        pytest.param(27, "-XX:+UseSerialGC", marks=pytest.mark.breadth),
    ],
)
def test_virtual_threads_have_the_callers_that_they_have_parked(box, version, flag):
    stacks = box.record(*java(box, version, flag, "Virtual"), hz=HZ).through("Virtual.compute")
    carrier = ("*ForkJoinWorkerThread.run", "jdk.internal.vm.Continuation.run")
    assert stacks.share(*carrier, "Virtual.descend", "Virtual.compute") > 97
    rest = stacks.whole() - stacks.through("[[]frames parked in the heap]") - stacks.unknown()
    assert rest == rest.through("*.enterSpecial", "java.lang.VirtualThread.run", "Virtual.task")
    # The compiler gives a few of the recursion's instructions to what it has inlined.
    assert rest.percent(rest.where(lambda stack: stack.count("Virtual.descend") in (4, 201))) > 95
    # Half of all samples follow a yield.
    assert stacks.percent(rest) > 75


def start_server(box, version):
    server = box.start(*java(box, version, "-XX:+UnlockDiagnosticVMOptions", "Server"))
    assert int(server.stdout.readline())
    return server


def flag_in(server):
    print(FLAG, file=server.stdin, flush=True)
    return server.stdout.readline().strip()


@pytest.mark.parametrize("version", VERSIONS)
def test_attaching_changes_nothing(box, version):
    server = start_server(box, version)
    recorder = box.start_jitscope("record", "-F", HZ, "-p", server.pid)
    wait_until(lambda: flag_in(server) == "true")
    time.sleep(1)
    recorder.terminate()
    assert "compiled before we attached" in recorder.communicate()[1]
    assert flag_in(server) == "false"
    assert "before we attached" in box.jitscope("info").stderr
    assert "before we attached" not in box.jitscope("report").stderr

    worker = box.stacks("--thread", "the server's one worker")
    assert worker.share("java.lang.Thread.run", "Server.loop", "Server.serve") >= 99
    assert worker.share("Server.serve", "Known.mix") > 50
    assert_whole_and_named(worker)

    functions = box.json("code", "-p", server.pid)["functions"]
    assert {"Known.mix", "java.lang.String.hashCode", "call_stub"} <= {f["name"] for f in functions}
    assert flag_in(server) == "false"
    assert server.communicate() == ("", "")
    assert server.returncode == 0


@pytest.mark.parametrize(
    ("setting", "flags", "value"),
    [("on", [], "true"), ("off", [], "false"), ("on", [f"-XX:-{FLAG}"], "false")],
)
def test_the_one_write_can_be_refused(box, setting, flags, value):
    command = java(box, 17, "-XX:+UnlockDiagnosticVMOptions", *flags, "Server")
    record = ["record", "--runtime-option", f"hotspot.precise-inlining={setting}", "--"]
    server = box.start_jitscope(*record, *command)
    assert int(server.stdout.readline())
    await_idle(server)
    assert flag_in(server) == value
    server.communicate()


@pytest.mark.parametrize("version", [17, 25])
def test_each_compilation_is_logged(box, version):
    log = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintCompilation"]
    command = known(box, version, *log, milliseconds=30)
    printed = box.jitscope("code", "--json", "-o", "code.json", "--", *command).stdout
    compiled = {name.replace("::", ".") for name in re.findall(r" (Known\S*::\S+) ", printed)}
    logged = {f["name"] for f in json.loads(box.path("code.json").read_text())["functions"]}
    assert len(compiled) > 8
    assert len(compiled - logged) <= 1, "only one that was still queued at the end may be missing"


def test_an_unknown_layout_falls_back_to_the_perf_map(box):
    """The JDK is Debian's, with one field renamed."""
    jdk = altered_jdk(box, 17)
    vm = jdk / "lib/server/libjvm.so"
    vm.write_bytes(vm.read_bytes().replace(b"_scopes_pcs_offset\0", b"_scopes_pcs_renamd\0"))
    advice = "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer"
    command = [jdk / "bin/java", *advice.split(), "-cp", classes(box.toolbox), "Churn", 1]
    stacks = box.record(*command, hz=HZ)
    (warning,) = [line for line in box.recorded.stderr.splitlines() if "layout" in line]
    assert "nmethod::_scopes_pcs_offset" in warning
    assert advice in warning
    assert stacks.through("Work.spin").total() > 20


def test_a_jvm_whose_library_has_been_upgraded_keeps_its_names(box):
    jdk = altered_jdk(box, 17)
    server = box.start(jdk / "bin/java", "-cp", classes(box.toolbox), "Server")
    server.stdout.readline()
    (jdk / "lib/server/libjvm.so").unlink()
    box.jitscope("record", "-F", HZ, "-d", 0.5, "-p", server.pid)
    assert box.stacks().whole().through("java.lang.Thread.run", "Server.loop", "Server.serve")


def test_without_permission_the_native_profile_is_kept(box):
    command = ["env", f"LD_PRELOAD={library(box, 'secretive.c')}", *known(box, 17, milliseconds=50)]
    stacks = box.record(*command, hz=HZ)
    assert box.recorded.stderr.count("may not read the JVM's memory") == 1
    assert stacks.through("Java_Known_nativeWork", "work_in_c").total() > 0
    assert stacks.through("CompileBroker::compiler_thread_loop").total() > 0
    assert not stacks.through("Known.*")


@pytest.mark.parametrize("version", [17, 25])
def test_garbled_reads_cost_frames_and_never_the_recording(box, version):
    env = {
        "LD_PRELOAD": str(library(box, "garble.c")),
        "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0",
    }
    flags = ["--runtime-option", "hotspot.precise-inlining=off"]
    stacks = box.record(*known(box, version, milliseconds=80), hz=HZ, flags=flags, env=env)
    assert stacks.unknown().total() > 0
    assert stacks.through("Known.*").total() > 0
