"""Views leave the samples in the file, and say how far they have come."""

import os
import pty
import random
import signal
import time
from pathlib import Path

import pytest

from support.recording import HEADER, chunk, columns, record, uleb
from support.sandbox import wait_until

STRING, FUNCTION, CODE, THREAD, LOCATIONS, STACKS, SAMPLES, END = 2, 4, 6, 13, 14, 15, 16, 19
ROWS, CHUNKS = 50_000, 200
TERMINAL = {"TERM": "xterm"}


@pytest.fixture(scope="module")
def recording(module_box):
    chance = random.Random(1)
    tables = chunk(
        record(STRING, b"work"),
        record(FUNCTION, uleb(1, 0, 0, 0, 0, 0)),
        record(CODE, uleb(1, 0, 7, 1, 3, 0, 4096, 16, 0)),
        record(THREAD, uleb(1, 7, 7, 0)),
        columns(LOCATIONS, (1, 4, 0, 0)),
        columns(STACKS, (2, 1)),
    )
    samples = chunk(columns(SAMPLES, *((chance.randrange(1, 60), 1, 2, 1) for _ in range(ROWS))))
    path = module_box.path("long.jitscope")
    path.write_bytes(HEADER + tables + samples * CHUNKS + chunk(record(END)))
    return path


def read_slowly(box, recording, stderr):
    """Holds the reader up once it has begun, so that the read is long on any machine."""
    reader = box.start_jitscope("export", "-f", "folded", recording, stderr=stderr, env=TERMINAL)
    wait_until(lambda: str(recording) in Path(f"/proc/{reader.pid}/maps").read_text())
    reader.send_signal(signal.SIGSTOP)
    time.sleep(0.6)
    reader.send_signal(signal.SIGCONT)
    assert reader.communicate()[0] == f"work {ROWS * CHUNKS}\n"


def test_a_terminal_shows_progress_which_is_then_erased(box, recording):
    ours, theirs = pty.openpty()
    read_slowly(box, recording, theirs)
    os.write(theirs, b"$")
    shown = b""
    while not shown.endswith(b"$"):
        shown += os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert b"jitscope: reading, " in shown and shown.endswith(b"\033[K$")


def test_a_log_gets_no_progress(box, recording):
    with box.path("log").open("w") as log:
        read_slowly(box, recording, log)
    assert box.path("log").read_text() == ""
