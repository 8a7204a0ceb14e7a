"""A launched program, and the shell that started us, should not notice us in between."""

import os
import pty
import resource
import select
import signal
import time
from pathlib import Path

import pytest

from support.sandbox import wait_until

LAUNCHERS = {"record": ("record",), "code": ("code",), "cover": ("cover",)}
launchers = pytest.mark.parametrize("launcher", LAUNCHERS.values(), ids=LAUNCHERS)


def start(box, *words, **options):
    """Starts a job of its own, and returns it with the program's id once that handles signals."""
    job = box.start_jitscope(*words, "--", box.compile("signalled.c"), process_group=0, **options)
    return job, int(job.stdout.readline())


def ask(job, line):
    job.stdin.write(line + "\n")
    job.stdin.flush()
    return job.stdout.readline().strip()


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


class Shell:
    """An interactive bash on a terminal."""

    def __init__(self, box):
        self.terminal, theirs = pty.openpty()
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        box.start("setsid", "-c", "bash", "--norc", "-i", env={"PS1": "prompt> "}, **streams)
        os.close(theirs)
        self.unread = ""
        self.expect("prompt> ")

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def expect(self, text):
        """Returns what came before the text."""
        while text not in self.unread:
            assert select.select([self.terminal], [], [], 30)[0], self.unread
            self.unread += os.read(self.terminal, 65536).decode()
        before, _, self.unread = self.unread.partition(text)
        return before


@pytest.fixture
def shell(box):
    shell = Shell(box)
    yield shell
    os.close(shell.terminal)


def test_a_slow_shutdown_is_recorded_to_its_end(box):
    job, _ = start(box, "record")
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        job.send_signal(number)
        assert job.stdout.readline() == f"got {number}\n"
    time.sleep(2.2)
    assert ask(job, "work") == "worked"
    ask(job, "exit")
    assert job.wait(timeout=30) == 7
    assert box.stacks().share("main", "work") > 50


@launchers
def test_a_signal_arrives_once_whether_sent_to_us_or_to_the_job(box, launcher):
    job, _ = start(box, *launcher)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        job.send_signal(number)
        assert job.stdout.readline() == f"got {number}\n"
    for _ in range(2):
        os.killpg(job.pid, signal.SIGINT)
        assert job.stdout.readline() == f"got {signal.SIGINT}\n"
        # We take the lowest signal first, so a second SIGINT would come before this one.
        job.send_signal(signal.SIGTERM)
        assert job.stdout.readline() == f"got {signal.SIGTERM}\n"
    assert ask(job, "exit") == ""
    assert job.wait(timeout=30) == 7


@launchers
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGABRT, signal.SIGKILL])
def test_we_die_of_the_programs_signal_without_a_core(box, launcher, number):
    def allow_cores():
        _, most = resource.getrlimit(resource.RLIMIT_CORE)
        resource.setrlimit(resource.RLIMIT_CORE, (most, most))

    job, program = start(box, *launcher, preexec_fn=allow_cores)
    assert ask(job, "default") == "restored"
    os.kill(program, number)
    ending = os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
    assert (ending.si_code, ending.si_status) == (os.CLD_KILLED, number)
    assert "working process" not in job.stderr.read()


def test_an_exit_status_that_looks_like_a_signal_stays_one(box):
    box.jitscope("record", "--", "sh", "-c", "exit 130", status=130)


@pytest.mark.parametrize("command", ["record", "cover"])
def test_after_the_duration_signals_still_reach_the_program(box, command):
    job, _ = start(box, command, "-d", 0.1)
    while "wrote" not in job.stderr.readline():
        assert job.poll() is None
    job.terminate()
    assert job.stdout.readline() == f"got {signal.SIGTERM}\n"
    ask(job, "exit")
    assert job.wait(timeout=30) == 7


@pytest.mark.parametrize("wrapper", ["", "timeout 60"], ids=["in-our-group", "in-its-own-group"])
def test_ctrl_c_breaks_a_shell_loop(box, shell, wrapper):
    program = f"{wrapper} sh -c 'echo began$((6*7)); exec sleep 60'"
    loop = f"for i in 1 2; do {box.toolbox.jitscope} record -q -- {program}; done"
    box.path("loop").write_text(loop + "\n")
    shell.type("bash loop\n" if not wrapper else loop + "\n")
    shell.expect("began42")
    shell.type("\x03")
    assert "began42" not in shell.expect("prompt> ")


@pytest.mark.parametrize("launcher", ["record -q", "record -q --engine ptrace", "cover"])
def test_the_keys_of_a_terminal_work(box, shell, launcher):
    shell.type(f"{box.toolbox.jitscope} {launcher} -- {box.compile('signalled.c')}\nwork\n")
    shell.expect("worked")
    for key, number in (("\x03", signal.SIGINT), ("\x1c", signal.SIGQUIT)):
        shell.type(key)
        assert "got" not in shell.expect(f"got {number}")
    shell.type("\x1a")
    shell.expect("Stopped")
    shell.type("fg\nexit\n")
    shell.type("echo status=$?\n")
    assert "got" not in shell.expect("status=7")


def test_a_program_that_suspends_only_itself_gives_the_shell_its_terminal(box, shell):
    shell.type(f"{box.toolbox.jitscope} record -q -- {box.compile('signalled.c')}\nsuspend\n")
    shell.expect("Stopped")
    shell.type("fg\nwork\n")
    shell.expect("worked")


def test_a_terminal_that_closes_hangs_up_on_the_program(box):
    ours, theirs = pty.openpty()
    command = (box.toolbox.jitscope, "record", "--", "sh", "-c", "echo; exec sleep 60")
    job = box.start("setsid", "-c", *command, stdin=theirs)
    job.stdout.readline()
    os.close(theirs)
    os.close(ours)
    assert job.wait(timeout=30) == -signal.SIGHUP


def test_suspending_us_leaves_an_attached_process_running(box):
    program = box.start(box.compile("shares.c"), 60000)
    command = ("record", "--engine", "ptrace", "-F", 8192, "-p", program.pid)
    recorder = box.start_jitscope(*command, process_group=0)
    wait_until(box.path("profile.jitscope").exists)
    for _ in range(4):
        time.sleep(0.05)
        recorder.send_signal(signal.SIGTSTP)
        wait_until(lambda: state(recorder.pid) == "T")
        assert "TracerPid:\t0\n" in Path(f"/proc/{program.pid}/status").read_text()
        recorder.send_signal(signal.SIGCONT)
    recorder.send_signal(signal.SIGQUIT)
    assert recorder.wait(timeout=30) == 0
