"""A slow reader or a slow export never holds up recording."""

import fcntl
import os
import re
import signal

import pytest

from support.lag import holding, thread_named
from support.sandbox import wait_until


def test_samples_are_named_and_packed_while_a_reader_stalls(box):
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    os.write(writer, bytes(4096))
    command = ("record", "-o", "-", "--", box.compile("shares.c"), 500)
    recorder = box.start_jitscope(*command, stdout=writer)
    os.close(writer)
    assert recorder.stderr.readline() == "ready\n"
    milliseconds = float(recorder.stderr.readline())
    wait_until(lambda: not thread_named(recorder, "name"))
    assert recorder.poll() is None
    with open(reader, "rb") as pipe:
        box.path("profile.jitscope").write_bytes(pipe.read()[4096:])
    assert recorder.wait() == 0
    info = box.json("info")
    assert not info["warnings"]
    assert info["cpu_seconds"] == pytest.approx(milliseconds / 1000, rel=0.1)


def test_a_reader_that_leaves_is_an_error(box):
    recorder = box.start_jitscope("record", "-o", "-", "--", box.compile("shares.c"), 1000)
    assert recorder.stderr.readline() == "ready\n"
    recorder.stdout.close()
    assert recorder.wait() == 1
    assert "Broken pipe" in recorder.stderr.read()


def test_files_go_on_while_an_export_stalls_and_none_is_lost(box):
    program = box.start(box.compile("shares.c"), 1_000_000)
    recorder = box.start_jitscope("record", "--every", "100ms", "-o", "a.folded", "-p", program.pid)
    with holding(box, recorder, "export"):
        kept = re.search(r"so (\S+) stays a recording", recorder.stderr.readline())[1]
    recorder.send_signal(signal.SIGINT)
    said = recorder.stderr.read()
    assert recorder.wait() == 0
    assert box.stacks(kept).through("main")
    samples = int(re.search(r"([\d,]+) samples", said)[1].replace(",", ""))
    assert sum(box.json("info", path)["samples"] for path in box.folder.glob("a-*")) == samples
