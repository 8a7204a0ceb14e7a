"""How `record` treats the program, the user and their files."""

import os
import pty
import resource
import signal
import subprocess
import time

import pytest

from support.sandbox import IS_ROOT, wait_until


def test_input_output_and_status_pass_through(box):
    script = "cat; echo problem >&2; exit 7"
    run = box.jitscope("record", "-q", "--", "sh", "-c", script, input="words", status=7)
    assert (run.stdout, run.stderr) == ("words", "problem\n")
    box.jitscope("record", "--", "sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)


def test_the_program_gets_no_descriptor_mask_or_limit_of_ours(box):
    script = "ls /proc/$$/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n -S"

    def lower():
        resource.setrlimit(resource.RLIMIT_NOFILE, (500, 1000))

    plain = box.run("bash", "-c", script, preexec_fn=lower).stdout
    assert box.jitscope("record", "--", "bash", "-c", script, preexec_fn=lower).stdout == plain


def test_an_extension_chooses_an_export_and_leaves_nothing_else(box):
    box.jitscope("record", "-o", "a.folded", "--", box.compile("shares.c"), 100)
    assert [path.name for path in box.folder.iterdir()] == ["a.folded"]
    assert ";main;sixty" in box.path("a.folded").read_text()


def test_a_recording_can_be_piped(box):
    jitscope, program = box.toolbox.jitscope, box.compile("shares.c")
    run = box.run("sh", "-c", f"{jitscope} record -o - -- {program} 100 | {jitscope} report -")
    assert "sixty" in run.stdout and "ready" in run.stderr


def test_progress_shows_on_a_terminal_only(box):
    ours, theirs = pty.openpty()
    command = ("record", "--", box.compile("shares.c"), 900)
    assert box.start_jitscope(*command, stderr=theirs).wait() == 0
    assert b" samples\r" in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert "\033" not in box.jitscope("record", "--", "sleep", 0.7).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ((), 2, "-- COMMAND"),
        (("--", "no-such-program"), 1, "command not found"),
        (("--", "./plain.txt"), 1, "chmod +x"),
        (("-p", "4194000"), 1, "no process 4194000"),
        (("-p", "one"), 2, "not a process id"),
        (("-a", "-p", "4194000"), 2, "choose one of -a and -p"),
        (("-F", "0", "--", "true"), 2, "-F needs"),
        (("-F", "9000000", "--", "true"), 2, "the kernel's limit"),
        (("-d", "soon", "--", "true"), 2, "-d needs"),
        (("--runtime-option", "x=y", "--", "true"), 2, "no runtime option 'x'"),
        (("-o", "/no/folder/a", "--", "touch", "ran"), 1, "cannot write /no/folder/a"),
        (("-o", "/a.html", "--", "touch", "ran"), 1, "Permission denied"),
        (("-o", "/dev/full", "--", "touch", "ran"), 1, "No space left"),
    ],
)
def test_a_failed_start_says_why_and_changes_nothing(box, arguments, status, words):
    box.run("sh", "-c", "echo precious > profile.jitscope; touch plain.txt")
    assert words in box.refusal("record", *arguments, status=status)
    assert sorted(path.name for path in box.folder.iterdir()) == ["plain.txt", "profile.jitscope"]
    assert box.path("profile.jitscope").read_text() == "precious\n"


@pytest.mark.skipif(not IS_ROOT, reason="needs a second user")
def test_a_foreign_process_is_refused(box):
    foreign = box.start("sleep", 60, root=True)
    assert "another user" in box.refusal("record", "-p", foreign.pid)


def test_the_program_runs_on_when_the_output_fills_up(box):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700))

    command = ("record", "-F", 8192, "--", box.compile("shares.c"), 1200)
    run = box.jitscope(*command, preexec_fn=limit, status=1)
    assert float(run.stdout.split()[-1]) >= 1200
    assert "cannot write profile.jitscope" in run.stderr and "free some space" in run.stderr
    assert "cut short" in box.jitscope("info").stderr


def test_a_killed_recorder_loses_under_a_second_and_the_program_runs_on(box):
    recorder = box.start_jitscope("record", "--", box.compile("shares.c"), 2500)
    recorder.stdout.readline()
    time.sleep(2)
    recorder.kill()
    assert float(recorder.stdout.readline()) >= 2500
    assert box.json("info")["duration_seconds"] > 1
    assert box.stacks().share("main", "sixty") > 50
    assert "cut short" in box.jitscope("info").stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_the_file_and_reaches_the_program(box, number):
    recorder = box.start_jitscope("record", "--", box.compile("shares.c"), 60000)
    recorder.stdout.readline()
    time.sleep(0.2)
    recorder.send_signal(number)
    assert recorder.wait(timeout=20) == -number
    assert box.jitscope("info").stderr == ""
    assert box.stacks().share("main") > 50


def test_a_duration_ends_the_recording_and_not_the_program(box):
    run = box.jitscope("record", "-d", 0.2, "--", box.compile("shares.c"), 1000)
    assert float(run.stdout.split()[-1]) >= 1000
    assert 0 < box.json("info")["samples"] < 600


def test_recording_ends_with_the_attached_process(box):
    program = box.start("cat", stdout=subprocess.DEVNULL)
    recorder = box.start_jitscope("record", "-p", program.pid)
    wait_until(box.path("profile.jitscope").exists)
    program.stdin.close()
    assert recorder.wait(timeout=20) == 0
    assert box.path("profile.jitscope").stat().st_mode & 0o077 == 0
