"""Ways to have the system refuse jitscope: a container's filter, and a debugger that came first."""

from contextlib import contextmanager


def refusing(box, calls, *arguments, env=None, **options):
    # The leak check at exit needs ptrace itself.
    leaks = {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0"} if "ptrace" in calls else {}
    command = (box.compile("refuse.c"), calls, box.toolbox.jitscope, *arguments)
    return box.run(*command, env={**leaks, **(env or {})}, **options)


SEIZE = """
import ctypes, sys
print(ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), None, None), flush=True)
sys.stdin.read()
"""


@contextmanager
def debugger_on(box, tid):
    """A process that traces this one thread, whose end nobody else can await meanwhile."""
    with box.start("/usr/bin/python3", "-c", SEIZE, tid) as debugger:
        assert debugger.stdout.readline() == "0\n"
        yield debugger
