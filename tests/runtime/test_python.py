"""CPython, read from outside at the moment of each sample, and with its trampolines."""

import re
import shutil
import struct
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

OPTION = "--runtime-option python.functions=on"
HZ = 2000
BREADTH, statistical = pytest.mark.breadth, pytest.mark.statistical
# Debian's is 3.11, and "python" is 3.13.
FEW = ["debian", "python3.9", "python3.15"]
ALL = [*FEW, *(pytest.param(f"python{n}", marks=BREADTH) for n in ("3.10", "3.12", "", "3.14"))]


def find(name, optional_runtime):
    return "/usr/bin/python3" if name == "debian" else optional_runtime(f"{name}/bin/python3")


@pytest.fixture(params=ALL)
def any_python(request, box, optional_runtime):
    box.copy("python/shapes.py")
    return find(request.param, optional_runtime)


@pytest.fixture
def python(box, optional_runtime):
    box.copy("python/shapes.py")
    box.copy("python/calls.py")
    return find("python", optional_runtime)


def record(box, python, function, seconds=0.4, **options):
    return box.record(python, "shapes.py", function, seconds, hz=HZ, **options)


def script_frames(stack):
    """Their names, without the functions that they are nested in."""
    return [re.sub(r".*\.| .*", "", frame.split(" (")[0]) for frame in stack if ".py:" in frame]


def assert_shares(stacks):
    outer = stacks.through("main (shapes.py:103)", "outer (shapes.py:21)")
    assert outer.share("hot_a (shapes.py:11)") == pytest.approx(75, abs=3)
    assert outer.share("hot_b (shapes.py:16)") == pytest.approx(25, abs=3)


@pytest.mark.arm64
@statistical
def test_a_launched_program_has_its_functions_and_lines(box, any_python):
    assert_shares(record(box, any_python, "outer", 0.8).through("_start*", "<module> *"))
    rows = box.json("report", "--by", "line")["lines"]
    lines = {
        row["line"]: row["total"] for row in rows if row["name"].startswith(("outer", "hot_a"))
    }
    assert lines[23] > 2 * lines[24] and lines[12] + lines[13] > 0.95 * lines[23]
    assert not box.warnings()
    own = box.jitscope("report").stdout.split("lists every frame.\n")[1].splitlines()
    assert "hot_a (" in own[1] and "hot_b (" in own[2]


CALLS = {"a1": "a2", "a2": "a3", "b1": "b2", "b2": "<lambda>", "<lambda>": "b3"}


@pytest.mark.arm64
def test_tiny_calls_never_make_an_impossible_stack(box, any_python):
    stacks = record(box, any_python, "chains").through("chains *")
    assert stacks.through("a3 *") and stacks.through("b3 *")
    for stack in stacks:
        frames = script_frames(stack)
        first, *rest = frames[frames.index("chains") + 1 :] or ["a1"]
        assert first in ("a1", "b1"), stack
        assert all(CALLS.get(caller) == callee for caller, callee in pairwise([first, *rest])), (
            stack
        )
    # What is native lies between the lines that call it and those that it calls.
    sorting = stacks.through("b2 *", "*sort*")
    if any_python != "/usr/bin/python3":
        assert sorting.through("*sort*", "b3 *") == stacks.through("b3 *").whole()


def test_a_function_never_has_the_name_of_one_that_had_its_address(box, any_python):
    guests = record(box, any_python, "fresh").through("guest*")
    assert len({frame for stack in guests for frame in stack if frame.startswith("guest")}) > 20
    for stack in guests:
        number, file = re.search(r";guest(\d+) \(file(\d+):1\)", ";".join(stack)).groups()
        assert number == file and script_frames(stack)[-1] == ("odd" if int(number) % 2 else "even")


def test_coroutines_and_generators_have_their_callers(box, any_python):
    stacks = record(box, any_python, "suspended", 0.2).through("hot_b *")
    chain = ("suspended *", "*run_forever *", "task *", "await_work *", "produce *", "hot_b *")
    assert stacks and stacks.through(*chain) == stacks


def test_deep_recursion_is_whole(box, any_python):
    stacks = record(box, any_python, "descend", 0.2).through("outer *")
    assert stacks and {script_frames(stack).count("descend") for stack in stacks} == {901}


def test_a_thread_has_its_own_frames(box, any_python):
    stacks = record(box, any_python, "threaded", 0.2).through("hot_? *")
    assert stacks and stacks.through("*_bootstrap *", "outer *") == stacks
    assert not stacks.through("main (*")
    names = [row["name"] for row in box.json("report", "--by", "thread")["threads"]]
    assert "a worker with a löng name" in names


def test_the_code_of_its_jit_has_the_names_of_the_functions(box, optional_runtime):
    box.copy("python/shapes.py")
    stacks = record(box, find("python3.14", optional_runtime), "outer", env={"PYTHON_JIT": "1"})
    assert stacks.through("main *", "outer *", "hot_a *")
    rows = box.json("report", "--tier", "jit")["functions"]
    assert rows[0]["name"].startswith("hot_a")


@statistical
def test_a_forked_child_has_its_functions(box, python):
    box.record(python, "calls.py", hz=HZ)
    for pid in box.recorded.stdout.split():
        assert box.stacks("--thread", pid).share("main (calls.py:18)", "heavy *", "spin *") > 40


@statistical
def test_the_ptrace_engine_has_them_too(box, python):
    assert (
        record(box, python, "outer", flags=["--engine", "ptrace"]).share("outer *", "hot_a *") > 50
    )


WAITING = """import sys
def waiting():
    print(flush=True)
    sys.stdin.read()
waiting()"""


@pytest.mark.arm64
def test_stack_shows_the_lines_that_wait(box, any_python):
    program = box.start(any_python, "-c", WAITING)
    program.stdout.readline()
    frames = box.json("stack", program.pid)["threads"][0]["frames"]
    script = [(each["name"], each["line"]) for each in frames if each["module"] == "CPython"]
    assert script[-1] == ("<module>", 5) and script[-2] in [("waiting", 3), ("waiting", 4)]
    assert program.communicate() == ("", "") and program.returncode == 0


@statistical
def test_time_off_the_processor_has_them_too(box, python):
    script = "import time\ndef napping(): time.sleep(0.8)\nnapping()"
    assert box.record(python, "-c", script, hz=1000, flags=["--wall"]).share("napping *") > 70


def test_a_layout_that_we_do_not_know_is_refused_and_its_cure_works(box, python):
    copy = Path(shutil.copy(python, box.path("python3")))
    content = copy.read_bytes()
    version = subprocess.check_output([python, "-c", "import sys; print(sys.hexversion)"])
    described = b"xdebugpy" + struct.pack("<Q", int(version))
    assert content.count(described) == 1
    copy.write_bytes(content.replace(described, b"ydebugpy" + described[8:]))
    env = {"PYTHONHOME": str(python.parent.parent)}
    assert not record(box, copy, "outer", 0.2, env=env).through("*shapes.py*")
    assert "does not know the layout" in box.warnings() and OPTION in box.warnings()
    assert record(box, copy, "outer", 0.2, env=env, flags=OPTION.split()).through("hot_a *")


def maps_left(box):
    paths = [Path(f"/tmp/perf-{pid}.map") for pid in box.recorded.stdout.split()]
    return [path for path in paths if path.exists()]


def test_the_user_can_have_the_c_functions_alone(box, python):
    stacks = box.record(python, "calls.py", flags=["--runtime-option=python.functions=off"])
    assert stacks.percent(stacks.whole()) > 99
    assert not stacks.through("*calls.py*") and not box.warnings()


def test_trampolines_show_functions_in_whole_stacks(box, python):
    stacks = box.record(python, "calls.py", flags=OPTION.split())
    assert stacks.percent(stacks.whole()) > 99
    spin = stacks.through("spin (calls.py)")
    assert spin.share("_start", "main (calls.py)", "heavy (calls.py)") == pytest.approx(75, abs=4)
    assert spin.share("_start", "main (calls.py)", "light (calls.py)") == pytest.approx(25, abs=4)
    info = box.json("info")
    assert info["guessed_stacks"] < 0.05 * info["samples"]
    assert not info["warnings"]
    assert not maps_left(box)


def test_trampolines_of_the_users_own_double_no_frame_and_their_map_stays(box, python):
    stacks = box.record(python, "-X", "perf", "calls.py").through("spin (calls.py:6)")
    assert stacks and not stacks.through("spin (*", "spin (*")
    parent, child = maps_left(box)
    parent.unlink()
    child.unlink()


def test_a_map_that_the_user_asked_for_stays(box, python):
    stacks = box.record(python, "-X", "perf", "calls.py", flags=OPTION.split())
    assert stacks.share("spin (calls.py)") > 50
    parent, child = maps_left(box)
    parent.unlink()
    child.unlink()
