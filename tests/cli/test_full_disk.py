"""A disk that fills under each command that writes."""

import shutil

import pytest

from support.editing import MIX, Program
from support.sandbox import limits

# Runs the command with a disk of 16 KiB at disk/, of which the argument says how much is free.
# What is there afterwards is copied out.
SCRIPT = """
    mount -t tmpfs -o size=16k none disk
    echo precious >disk/old
    head -c $((12288 - $0)) /dev/zero >disk/filler
    "$@"
    status=$?
    rm disk/filler
    cp -r disk/. kept
    exit $status
"""
WRITERS = [
    "export many.folded -f html",
    "export many.folded -f pprof",
    "diff many.folded other.folded -f folded",
    "instrument program",
    "cover -- true",
]


@pytest.fixture
def on_small_disk(box):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if box.run(*unshare, "true", status=None).returncode:
        pytest.skip("user namespaces are not allowed")
    box.run("mkdir", "disk", "kept")
    return lambda free, *command, **options: box.run(
        *unshare, "sh", "-c", SCRIPT, free, *command, **options
    )


def writer(box, command, output):
    for name in ("many.folded", "other.folded"):
        box.path(name).write_text("".join(f"main;f{n} {n}\n" for n in range(1, 3000)))
    shutil.copy(box.compile("shares.c"), box.path("program"))
    name, *rest = command.split()
    return box.toolbox.jitscope, name, "-o", output, *rest


@pytest.mark.parametrize("command", WRITERS)
def test_the_old_file_stays_and_the_cause_is_named(box, on_small_disk, command):
    said = on_small_disk(4096, *writer(box, command, "disk/old"), status=1).stderr
    assert "No space left on device; free some space" in said
    assert [(f.name, f.read_text()) for f in box.path("kept").iterdir()] == [("old", "precious\n")]


def test_a_limit_on_file_size_is_an_error_too(box):
    said = box.run(*writer(box, WRITERS[0], "new"), status=1, **limits(fsize=4096)).stderr
    assert "File too large; free some space" in said and not box.path("new").exists()


@pytest.mark.parametrize("flags", [[], ["--every", "100ms"]])
def test_what_was_recorded_opens_and_the_program_runs_on(box, on_small_disk, flags):
    record = (box.toolbox.jitscope, "record", "-F", 16000, *flags, "-o", "disk/new.jitscope")
    run = on_small_disk(4096, *record, "--", box.compile("shares.c"), 700, status=1)
    assert float(run.stdout.split()[-1]) >= 700 and "No space left on device" in run.stderr
    recordings = list(box.path("kept").glob("new*"))
    assert recordings and len(list(box.path("kept").iterdir())) == len(recordings) + 1
    for path in recordings:
        box.jitscope("info", path)


def test_an_instrumented_program_runs_without_room_and_the_file_serves_later(box, on_small_disk):
    box.jitscope("instrument", box.compile("shares.c"), "-o", "covered")
    run = on_small_disk(4096, "./covered", 1, env={"JITSCOPE_COVERAGE": "disk/hits"})
    assert "there is no room" in run.stderr
    assert box.run("./covered", 1, env={"JITSCOPE_COVERAGE": "kept/hits"}).stderr == ""
    assert "sixty" in box.jitscope("report", "kept/hits", "--by", "function").stdout


def test_an_edit_that_cannot_be_assembled_changes_nothing(box):
    program = Program(box, [box.compile("editing/edited.c")])
    name = program.write(program.dump("mix"))
    assert "File too large" in box.refusal("patch", name, "-p", program.pid, **limits(fsize=16))
    assert (program.mix(), program.mappings()) == (MIX, 0)
