"""Decides how far a recorder lags behind its program."""

import os
import re
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

from support.sandbox import wait_until


@contextmanager
def stopped(recorder):
    recorder.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
    yield
    recorder.send_signal(signal.SIGCONT)


def await_idle(recorder):
    """The thread that unwinds sleeps once for each batch, but only when it has caught up."""

    def sleeps():
        for thread in Path(f"/proc/{recorder.pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                status = (thread / "status").read_text()
                if status.startswith("Name:\tunwind\n"):
                    return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.M)[1])
        return 0

    enough = sleeps() + 20
    wait_until(lambda: sleeps() >= enough)


def await_exit(pid):
    """For the program of a recorder that is stopped, and so does not reap it."""
    wait_until(lambda: ") Z " in Path(f"/proc/{pid}/stat").read_text())


def thread_named(process, name):
    """Its id, or None."""
    for task in Path(f"/proc/{process.pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            if (task / "comm").read_text() == f"{name}\n":
                return int(task.name)
    return None


HOLD = """
import ctypes, sys
seize, interrupt = 0x4206, 0x4207
print([ctypes.CDLL(None).ptrace(call, int(sys.argv[1]), None, None) for call in (seize, interrupt)])
sys.stdout.flush()
sys.stdin.read()
"""


@contextmanager
def holding(box, recorder, name):
    """Stops one thread of a recorder, while the others run on."""
    wait_until(lambda: thread_named(recorder, name))
    with box.start("/usr/bin/python3", "-c", HOLD, thread_named(recorder, name)) as holder:
        assert holder.stdout.readline() == "[0, 0]\n"
        yield
