"""CPython, with and without its trampolines."""

import re
from pathlib import Path

import pytest

OPTION = "--runtime-option python.functions=on"


@pytest.fixture
def python(box, optional_runtime):
    box.copy("python/calls.py")
    return optional_runtime("python/bin/python3")


def maps_left(box):
    paths = [Path(f"/tmp/perf-{pid}.map") for pid in box.recorded.stdout.split()]
    return [path for path in paths if path.exists()]


def test_by_default_python_is_left_alone_and_the_option_is_offered(box, python):
    stacks = box.record(python, "calls.py")
    assert stacks.percent(stacks.whole()) > 99
    assert not stacks.through("*calls.py*")
    assert OPTION in box.recorded.stderr


def test_the_option_shows_functions_in_whole_stacks(box, python):
    stacks = box.record(python, "calls.py", flags=OPTION.split())
    assert stacks.percent(stacks.whole()) > 99
    spin = stacks.through("spin (calls.py)")
    assert spin.share("_start", "main (calls.py)", "heavy (calls.py)") == pytest.approx(75, abs=4)
    assert spin.share("_start", "main (calls.py)", "light (calls.py)") == pytest.approx(25, abs=4)
    info = box.json("info")
    assert info["guessed_stacks"] < 0.05 * info["samples"]
    assert not info["warnings"]
    assert not maps_left(box)


def test_the_cure_for_a_running_python_works(box, python):
    script = "def spin():\n    print(flush=True)\n    while True: pass\nspin()"

    def attach(*flags):
        process = box.start(python, *flags, "-c", script)
        process.stdout.readline()
        words = box.jitscope("record", "-F", 2000, "-d", 0.2, "-p", process.pid).stderr
        process.kill()
        Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)
        return words

    flags = re.search(r"start Python with '(.*?)'", attach())[1].split()
    assert not box.stacks().through("spin *")
    assert "start Python" not in attach(*flags)
    assert box.stacks().whole().share("spin *") > 90


def test_a_map_that_the_user_asked_for_stays(box, python):
    stacks = box.record(python, "-X", "perf", "calls.py", flags=OPTION.split())
    assert stacks.share("spin (calls.py)") > 50
    parent, child = maps_left(box)
    parent.unlink()
    child.unlink()
