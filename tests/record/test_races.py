"""
Each way in which the recorder's threads work together, for `./dev races`. ThreadSanitizer is the
judge: any report fails the test. The assertions only show that the threads had work to do.
"""

import signal
import subprocess

import pytest

from support import java, rounds
from support.sandbox import ROOT, SANITIZER, attach, wait_until

pytestmark = pytest.mark.skipif(SANITIZER != "thread", reason="`./dev races` runs these")

MODES = {
    "perf": "",
    "ptrace": "--engine ptrace",
    "wall": "--wall",
    "wall by ptrace": "--wall --engine ptrace",
    "events": "-e task-clock,page-faults",
    "focus": "--focus main --delay 0.05",
}


def recorded(box, *command, flags=""):
    return box.record(*command, hz=2000, flags=flags.split())


@pytest.mark.parametrize("mode", MODES)
def test_children(box, mode):
    assert recorded(box, box.compile("family.c"), "children", 6, 100, flags=MODES[mode])


@pytest.mark.parametrize("mode", MODES)
def test_attaching_pausing_and_ending(box, mode):
    program = box.start(box.compile("shares.c"), 100_000)
    program.stdout.readline()
    recorder = attach(box, program, *MODES[mode].split())
    wait_until(lambda: box.json("info")["samples"] > 0)
    for number in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGINT):
        recorder.send_signal(number)
    assert recorder.wait() == 0
    assert box.stacks().through("main")


def test_deep_stacks(box):
    assert recorded(box, box.compile("deep.c"), 200, 1000, 10**8, 10**8, 500).through("recurse")


@pytest.mark.parametrize("mode", ["perf", "wall"])
def test_a_series_of_exports_of_node(box, mode):
    demo = box.copy(ROOT / "examples/demo.js")
    flags = ["--every", "200ms", "-o", "node.folded", "--on-file", "true", *MODES[mode].split()]
    box.jitscope("record", *flags, "--", "node", demo)
    assert box.stacks(*box.folder.glob("node-*.folded")).through("*demo.js*")


def test_a_jvm_that_unloads_code(box):
    command = java.java(box, 17, "-Xmx64m", "-XX:ReservedCodeCacheSize=3m", "Churn", 1500)
    assert recorded(box, *command).through("Churn.main")


def test_short_lived_objects_of_the_gdb_interface(box):
    flags = subprocess.check_output(["llvm-config", "--cflags", "--ldflags", "--libs"], text=True)
    assert recorded(box, box.compile("gdb_jit/short_lived.c", *flags.split())).through("even_*")


def test_luajit(box):
    assert recorded(box, "luajit", box.copy("luajit/mixed.lua"), 0.1).through("*mixed.lua*")


def test_code_that_is_listed_as_it_comes(box):
    assert (
        "demo.js" in box.jitscope("code", "--", "node", box.copy(ROOT / "examples/demo.js")).stderr
    )


def test_allocations_and_locks(box):
    program = rounds.start(box, *java.java(box, 17, "Contends", "lock", 300))
    rounds.record_round(box, program, "-e", "cpu,alloc,lock", "--alloc-interval", "1k")
    assert box.stacks("--event", "lock").through("Contends.takeLock")
