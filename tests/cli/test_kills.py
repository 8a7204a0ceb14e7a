"""
Kills jitscope, or its program, at seeded moments. JITSCOPE_TEST_ROUNDS and JITSCOPE_TEST_SEED make
a longer or another search of it.
"""

import os
import random
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from support.editing import MIX, Program, one_more
from support.sandbox import wait_until

ROUNDS = int(os.environ.get("JITSCOPE_TEST_ROUNDS", 1))
SEED = os.environ.get("JITSCOPE_TEST_SEED", "")

RECORD = "record -F 2000 -d 0.1 -o out/a.jitscope"
ATTACHING = {
    "record": f"{RECORD} -p",
    "ptrace": f"{RECORD} --engine ptrace -p",
    "wall": f"{RECORD} --wall -p",
    "every": "record -F 2000 -d 0.25 -o out/a.jitscope --every 100ms --keep 1 -p",
    "folded": "record -F 2000 -d 0.1 -o out/a.folded -p",
    "stack": "stack",
    "code": "code -p",
    "dump": "dump mix -o out/a.s -p",
    "patch": "patch more.s -p",
    "cover": "cover -d 0.05 -o out/a.jitscope -p",
}
LAUNCHING = {
    "record": "record -F 2000 -o out/a.jitscope",
    "ptrace": "record -F 2000 --engine ptrace -o out/a.jitscope",
    "patch": "patch more.s",
    "cover": "cover -o out/a.jitscope",
}


@pytest.fixture
def chance(request):
    return random.Random(request.node.name + SEED)


@pytest.fixture
def edited(box):
    """The program to watch, with an edit for it in more.s, and folders for what jitscope writes."""
    box.run("mkdir", "out", "tmp")
    path = box.compile("editing/edited.c")
    program = Program(box, [path])
    program.write(one_more(program.dump("mix")), "more.s")
    program.finish()
    return path


def start(box, command, *more):
    """In a job of its own. Its output ends only when every process of jitscope's has."""
    # The leak check complains if a kill falls into it.
    env = {"TMPDIR": str(box.path("tmp")), "ASAN_OPTIONS": "detect_leaks=0"}
    return box.start_jitscope(*command.split(), *more, env=env, start_new_session=True)


def time_of(process):
    began = time.monotonic()
    said = process.communicate(timeout=60)[1]
    assert process.returncode == 0, said
    return time.monotonic() - began


def assert_is_free(pid):
    for path in Path(f"/proc/{pid}/task").glob("*/status"):
        status = path.read_text()
        assert "TracerPid:\t0\n" in status and not re.search(r"State:\t[tT]", status)


def code_of(program):
    maps = Path(f"/proc/{program.pid}/maps").read_text()
    ranges = re.findall(r"^(\w+)-(\w+) r-xp .* /(?!memfd)", maps, re.MULTILINE)
    return [program.read(int(start, 16), int(end, 16) - int(start, 16)) for start, end in ranges]


def assert_output_opens(box):
    for path in box.path("out").iterdir():
        if path.suffix == ".s":
            assert "# original:" in path.read_text()
        # A profile without samples is an empty list of stacks.
        elif path.suffix != ".folded" or path.stat().st_size:
            assert path.suffix in (".jitscope", ".folded"), path
            box.jitscope("report" if path.read_bytes().startswith(b"JITCOVER") else "info", path)
        path.unlink()


@pytest.mark.breadth
@pytest.mark.parametrize("name", ATTACHING)
def test_a_program_outlives_the_command_that_is_attached(box, edited, chance, name):
    program = Program(box, [edited])
    program.ask("check")
    original = code_of(program)
    duration = time_of(start(box, ATTACHING[name], program.pid))
    for _ in range(ROUNDS):
        if name == "patch":
            box.jitscope("patch", "more.s", "--revert", "-p", program.pid)
        command = start(box, ATTACHING[name], program.pid)
        time.sleep(chance.uniform(0, duration))
        os.killpg(command.pid, chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT]))
        command.communicate(timeout=60)
        assert_is_free(program.pid)
        is_edited = name == "patch" and program.mappings() == 1
        assert program.mix() == MIX + is_edited
        assert is_edited or code_of(program) == original
        assert_output_opens(box)
    assert program.ask("tally").startswith("0 ")


@pytest.mark.parametrize("name", ATTACHING)
def test_a_command_outlives_the_program_that_it_is_attached_to(box, edited, chance, name):
    duration = None
    for _ in range(1 + ROUNDS):
        program = Program(box, [edited])
        program.ask("check")
        command = start(box, ATTACHING[name], program.pid)
        if duration is None:
            duration = time_of(command)
        else:
            time.sleep(chance.uniform(0, duration))
        program.process.kill()
        program.finish(-signal.SIGKILL)
        said = "" if command.stderr.closed else command.communicate(timeout=60)[1]
        assert command.returncode == 0 or (command.returncode == 1 and "jitscope: " in said), said
        assert_output_opens(box)


@pytest.mark.breadth
@pytest.mark.parametrize("name", LAUNCHING)
def test_a_program_outlives_the_command_that_launched_it(box, edited, chance, name):
    for _ in range(ROUNDS):
        command = start(box, LAUNCHING[name], "--", edited)
        assert command.stdout.readline() == "ready\n"
        command.stdin.write("check\n")
        command.stdin.flush()
        time.sleep(chance.uniform(0, 0.3) ** 2)
        command.kill()
        command.wait()
        answers = command.communicate("mix\ntally\n", timeout=60)[0].split()
        assert len(answers) == 4 and int(answers[1]) in (MIX, MIX + (name == "patch"))
        assert answers[2] == "0"
        assert_output_opens(box)


def test_cover_passes_no_kill_on_after_its_time_is_up(box, edited):
    command = start(box, LAUNCHING["cover"], "-d", 0.01, "--", edited)
    assert "wrote" in command.stderr.readline()
    command.kill()
    command.wait()
    time.sleep(0.1)
    assert command.communicate("mix\n")[0].split() == ["ready", str(MIX)]


def test_a_kill_of_the_process_that_serves_the_probes_is_told(box, edited):
    program = Program(box, [edited])
    command = start(box, "cover -p", program.pid)
    status = Path(f"/proc/{program.pid}/status")
    wait_until(lambda: "TracerPid:\t0\n" not in status.read_text())
    os.kill(int(re.search(r"TracerPid:\t(\d+)", status.read_text())[1]), signal.SIGKILL)
    assert "results are lost" in command.communicate()[1]


@pytest.mark.parametrize("command", ["export big.folded -o out/a.html", "instrument big -o out/a"])
def test_a_file_is_replaced_wholly_or_not_at_all(box, chance, command):
    box.run("mkdir", "out", "tmp")
    box.path("big.folded").write_text("".join(f"main;f{n};g{n} 1\n" for n in range(3000)))
    shutil.copy(shutil.which("true"), box.path("big"))
    duration = time_of(start(box, command))
    (path,) = box.path("out").iterdir()
    whole = path.read_bytes()
    for _ in range(2 * ROUNDS):
        path.write_bytes(b"old")
        process = start(box, command)
        time.sleep(chance.uniform(0, duration))
        process.kill()
        process.communicate()
        assert path.read_bytes() in (b"old", whole)
        # Between the two calls that replace a file, the new one has a name of its own.
        assert all(other.read_bytes() == whole for other in set(path.parent.iterdir()) - {path})


def test_a_folder_that_was_left_goes_at_the_first_launch_after_its_last_user(box):
    box.run("mkdir", "tmp")

    def folders_after_a_launch():
        time_of(start(box, "record -- true"))
        return len(list(box.path("tmp").iterdir()))

    killed = start(box, "record -- sh -c", "echo ready; read go")
    killed.stdout.readline()
    assert folders_after_a_launch() == 1
    killed.kill()
    killed.wait()
    assert folders_after_a_launch() == 1
    killed.communicate("go\n")
    assert folders_after_a_launch() == 0

    outlived = start(box, "record -- sh -c", "exec 3<&0; node -e 'fs.readFileSync(0)' <&3 &")
    outlived.wait()
    assert folders_after_a_launch() == 1
    outlived.communicate()
    assert folders_after_a_launch() == 0
