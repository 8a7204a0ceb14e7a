"""Sampling where perf events are refused."""

import os
import signal
import time
from pathlib import Path

import pytest

from support.java import java
from support.refusal import refusing
from support.sandbox import IS_ROOT, attach, wait_until

PTRACE = ("--engine", "ptrace")


def states(pid):
    return {
        path.read_text().rsplit(") ")[1][0] for path in Path(f"/proc/{pid}/task").glob("*/stat")
    }


@pytest.fixture(scope="module")
def shares(module_box):
    command = ("record", "-F", 2000, "--", module_box.compile("shares.c"), 2000)
    return module_box, refusing(module_box, "perf_event_open", *command)


@pytest.mark.arm64
@pytest.mark.statistical
def test_known_shares_come_out_within_five_points(shares):
    stacks = shares[0].stacks()
    assert stacks.share("_start", "main", "sixty") == pytest.approx(60, abs=5)
    assert stacks.share("main", "thirty", "inlined_thirty") == pytest.approx(30, abs=5)
    assert stacks.share("_start", "main", "ten") == pytest.approx(10, abs=5)
    assert stacks.percent(stacks.whole()) > 99


@pytest.mark.statistical
def test_weights_follow_cpu_time_and_the_true_rate_is_told(shares):
    box, run = shares
    info = box.json("info")
    assert info["engine"] == "ptrace"
    assert info["samples"] == pytest.approx(2 * float(run.stdout.split()[-1]), rel=0.03)
    assert 0 < info["achieved_hz"] <= 1.01 * info["samples"] / info["cpu_seconds"]
    assert f"at {round(info['achieved_hz']):,} Hz of 2,000 asked" in run.stderr
    (notice,) = (line for line in run.stderr.splitlines() if "ptrace" in line)
    assert "perf_event_open" in notice


def test_a_forced_engine_or_an_event_is_never_replaced(box):
    for flags in (("--engine", "perf"), ("-e", "task-clock")):
        run = refusing(box, "perf_event_open", "record", *flags, "--", "echo", "ran", status=1)
        assert run.stdout == "" and "perf events are refused" in run.stderr
    assert "--engine ptrace" in box.refusal("record", *PTRACE, "-e", "faults", "true", status=2)
    assert "auto, perf or ptrace" in box.refusal("record", "--engine", "magic", "true", status=2)


def test_with_neither_engine_both_cures_are_named(box):
    run = refusing(box, "perf_event_open,ptrace", "record", "--", "echo", "ran", status=1)
    (line,) = run.stderr.splitlines()
    assert run.stdout == "" and "PERFMON" in line and "SYS_PTRACE" in line


# The program comes and goes while jitscope stands still.
UNSEEN = '(sleep 0.3; kill -CONT $PPID) & kill -STOP $PPID; exec "$@"'


@pytest.mark.parametrize("prefix", [(), ("sh", "-c", UNSEEN, "sh")], ids=["plain", "unseen"])
def test_code_needs_neither_engine(box, library, prefix):
    command = ("code", "--", *prefix, *library.calc())
    assert "pyramids" in refusing(box, "perf_event_open,ptrace", *command, env=library.env).stderr


def test_a_program_that_ends_at_once_is_said_to(box):
    # On a busy machine even `true` may wait for a CPU for long enough to be seen.
    wait_until(lambda: "ended so soon" in box.jitscope("record", *PTRACE, "true").stderr)


def test_children_and_threads_are_found(box):
    program = box.compile("family.c")
    stacks = box.record(program, "children", 10, 60, hz=1000, flags=PTRACE)
    assert stacks.share("_start", "main", "forked_child") == pytest.approx(50, abs=8)
    assert stacks.share("_start", "main", "executed_child") == pytest.approx(50, abs=8)
    assert stacks.percent(stacks.unknown()) < 1

    box.record(program, "threads", 300, 4, 150, hz=1000, flags=PTRACE, input="\n")
    stacks = box.stacks("--threads")
    assert all(stacks.share(f"?busy-{number} *", "busy") > 12 for number in range(4)), stacks
    assert stacks.share("idle") < 5


# `cat` ends when the daemon does.
DAEMONS = {
    "subshell": '("$0" 300 &) | cat',
    "new-session": '(setsid "$0" 300 &) | cat',
    "with-a-child": """(sh -c '"$0" 300; true' "$0" &) | cat""",
}


@pytest.mark.statistical
@pytest.mark.parametrize("script", DAEMONS.values(), ids=DAEMONS)
def test_a_daemon_is_followed(box, script):
    script = f"sleep 0.1; {script}"  # a young process is polled more often
    stacks = box.record("sh", "-c", script, box.compile("shares.c"), hz=1000, flags=PTRACE)
    assert stacks.through("_start", "main", "sixty").total() > 100, box.warnings()
    assert box.json("info")["cpu_seconds"] > 0.29


def test_a_daemon_of_an_attached_process_is_followed_and_a_strangers_is_not(box):
    script = f"echo; read -r _; {DAEMONS['subshell']}"
    program = box.start("sh", "-c", script, box.compile("shares.c"))
    program.stdout.readline()
    recorder = attach(box, program, *PTRACE, "-F", 1000)
    box.run("sh", "-c", '("$0" nothing 100 &) | cat', box.compile("phases.c"))
    program.communicate("\n")
    assert recorder.wait() == 0
    stacks = box.stacks()
    assert stacks.through("sixty").total() > 100 and not stacks.through("second")


REAPER = """
import ctypes, os, pwd, sys
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER
if (child := os.fork()) == 0:
    os.setuid(pwd.getpwnam("nobody").pw_uid)
    os.execvp(sys.argv[1], sys.argv[1:])
while os.waitpid(-1, os.WNOHANG)[0] != child:
    os.sched_yield()
"""


@pytest.mark.statistical
@pytest.mark.skipif(not IS_ROOT, reason="the init must be another user")
def test_a_daemon_is_followed_under_a_busy_init_of_the_same_session(box):
    program = ("sh", "-c", f"sleep 0.1; {DAEMONS['subshell']}", box.compile("shares.c"))
    record = (box.toolbox.jitscope, "record", *PTRACE, "--", *program)
    box.run("/usr/bin/python3", "-c", REAPER, *record, root=True)
    assert box.stacks().through("sixty").total() > 100


def test_the_shells_own_daemon_is_left_out_though_the_program_keeps_making_children(box):
    script = """
        "$0" record --engine ptrace -- sh -c '
            i=0; until [ -e stop ]; do sleep 0.002; [ $((i += 1)) = 30 ] && echo; done' >begun &
        read -r _ <begun
        mkfifo ended; ("$1" 50 >ended &); cat ended
        touch stop; wait
    """
    box.run("mkfifo", "begun")
    box.run("sh", "-c", script, box.toolbox.jitscope, box.compile("shares.c"))
    assert not box.stacks().through("sixty")


def test_an_old_daemon_is_left_alone_when_the_ids_come_round_to_it(box):
    script = """
        (setsid "$1" 100000 >/dev/null & echo $! >pid); sleep 0.3
        "$0" record --engine ptrace -- sh -c '
            sleep 0.1; echo $(($(cat pid) - 1)) >/proc/sys/kernel/ns_last_pid; /bin/true; sleep 0.3'
    """
    own_ids = ("unshare", "--map-root-user", "--pid", "--fork", "--mount-proc")
    box.run(*own_ids, "sh", "-c", script, box.toolbox.jitscope, box.compile("shares.c"))
    assert not box.stacks().through("sixty")
    assert box.json("info")["cpu_seconds"] < 0.2


def test_a_daemon_has_the_parent_that_it_would_have_had(box):
    script = "(sh -c 'sleep 0.2; grep PPid /proc/$$/status' &) | cat"
    box.record("sh", "-c", script, flags=PTRACE)
    assert box.recorded.stdout == box.run("sh", "-c", script).stdout


@pytest.mark.breadth
def test_java_has_the_same_stacks(box):
    stacks = box.record(*java(box, 17, "Thirds", 4, 100), hz=1000, flags=PTRACE).through("Thirds.*")
    work = stacks.through("Thirds.work")
    assert work.total() > 20 and work.share("*JavaMain*", "Thirds.main", "Thirds.work") > 95
    assert stacks.percent(stacks.whole()) > 95


def test_no_signal_is_lost_or_doubled(box):
    box.record(box.compile("traced.c"), "signals", 5000, flags=PTRACE, status=7)
    assert box.recorded.stdout == "5000\n"
    assert box.stacks().through("spin").total() > 0


def test_threads_that_execute_while_we_hold_them(box):
    box.record(box.compile("traced.c"), "exec", 25, flags=PTRACE, status=7, timeout=60)
    assert box.json("info")["warnings"] == []
    assert box.stacks().share("spin") > 30


def test_a_process_can_end_while_we_hold_its_threads(box):
    script = 'for i in $(seq 30); do sleep 0.02 | "$0" spin; done >/dev/null; echo done'
    box.record("sh", "-c", script, box.compile("traced.c"), hz=50_000, flags=PTRACE, timeout=60)
    assert box.recorded.stdout == "done\n"


def test_job_control_works_and_the_program_survives_our_death(box):
    recorder = box.start_jitscope("record", "-F", 8192, *PTRACE, box.compile("traced.c"), "spin")
    pid = int(recorder.stdout.readline())
    for _ in range(10):
        time.sleep(0.02)
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: states(pid) == {"T"})
        os.kill(pid, signal.SIGCONT)
        wait_until(lambda: "T" not in states(pid))
    recorder.kill()
    wait_until(lambda: "R" in states(pid))
    assert recorder.communicate("\n", timeout=20)[0] == "done\n"


@pytest.mark.parametrize("flags", [PTRACE, (*PTRACE, "--wall"), ("--wall",)], ids=" ".join)
def test_no_call_is_interrupted_from_attach_to_detach(box, flags):
    program = box.start(box.compile("fragile.cpp"))
    program.stdout.readline()
    box.jitscope("record", "-F", 8192, "-d", 0.7, *flags, "-p", program.pid)
    assert program.communicate("\n", timeout=20)[0] == "0 interrupted\n"
    assert box.stacks().share("__cxa_throw") > 1


def test_a_debugger_is_named(box):
    program = box.start(box.compile("traced.c"), "spin")
    pid = int(program.stdout.readline())
    debugger = box.start(
        "gdb", "-q", "-nx", "-p", pid, "-ex", "echo attached\\n", "-ex", "continue"
    )
    next(line for line in debugger.stdout if "attached" in line)
    said = box.jitscope("record", "-d", 0.5, *PTRACE, "-p", pid).stderr
    assert f"traced by process {debugger.pid}" in said
