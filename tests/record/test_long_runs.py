"""`record --every`, and files that merge."""

import re
import signal
from itertools import pairwise

import pytest

from support import java, machine
from support.sandbox import PROGRAMS, wait_until
from support.stacks import Stacks


def files(box, pattern="profile-*.jitscope"):
    return sorted(path.name for path in box.folder.glob(pattern))


def record_series(box, *flags, command, every="200ms", **options):
    return box.jitscope("record", "--every", every, *flags, "--", *command, **options)


@pytest.fixture(scope="module")
def native(module_box):
    """A series, and the CPU time that the program says it took."""
    command = [module_box.compile("shares.c"), 900]
    result = record_series(module_box, "-F", 4000, command=command, every="300ms")
    return files(module_box), float(result.stdout.split()[-1]) / 1000, result.stderr


def test_no_sample_falls_between_files_or_into_two(module_box, native):
    names, cpu_seconds, said = native
    assert len(names) >= 3
    infos = [module_box.json("info", name) for name in names]
    samples = sum(info["samples"] for info in infos)
    assert f"{samples:,} samples" in said
    assert f"wrote {len(names)} files" in said
    assert samples + sum(info["lost"] for info in infos) == pytest.approx(4000 * cpu_seconds, 0.05)
    assert sum(info["cpu_seconds"] or 0 for info in infos) == pytest.approx(cpu_seconds, 0.05)

    starts = [re.search(r"T(..)(..)(.*)Z", name).groups() for name in names]
    times = [3600 * int(hour) + 60 * int(minute) + float(rest) for hour, minute, rest in starts]
    for (start, end), info in zip(pairwise(times[1:]), infos[1:], strict=False):
        assert (end - start) % 86400 == pytest.approx(info["duration_seconds"], abs=0.005)


def test_a_later_file_stands_alone(module_box, native):
    name = native[0][1]
    assert module_box.jitscope("info", name).stderr == ""
    assert module_box.stacks(name).share("_start", "main") > 99
    (function,) = module_box.json("annotate", name, "sixty")["functions"]
    hottest = max(function["instructions"], key=lambda instruction: instruction["samples"])
    assert hottest["bytes"] and hottest["file"].endswith("burn.h")


def test_merging_adds_up_the_files(module_box, native):
    box, names = module_box, native[0]
    stacks = box.stacks(*names)
    assert stacks == sum(map(box.stacks, names), Stacks())
    assert stacks.share("sixty") == pytest.approx(60, abs=5)
    report = box.json("report", *names)
    assert (report["samples"], report["thread_count"]) == (stacks.total(), 1)
    (function,) = box.json("annotate", *names, "sixty")["functions"]
    assert function["samples"] == stacks.ending("sixty", "burn_steps").total() + (
        stacks.ending("sixty").total()
    )
    assert box.json("annotate", *names)["samples"] == stacks.total()

    first = box.json("info", names[0])
    later = box.stacks(*names, "--time", f"{first['duration_seconds']}-").total()
    assert later == pytest.approx(stacks.total() - first["samples"], abs=20)


def test_files_that_measure_different_things_do_not_merge(module_box, native):
    box, first = module_box, native[0][0]
    box.jitscope("record", "-F", 99, "-o", "slow.jitscope", "--", "true")
    assert re.search(
        "slow.jitscope.* 99 Hz.* 4000 Hz", box.refusal("report", first, "slow.jitscope")
    )
    assert "named twice" in box.refusal("report", first, f"./{first}", status=2)
    assert "absent" in box.refusal("report", first, "absent")
    overwrite = ["export", "slow.jitscope", first, "-f", "folded", "-o", first]
    assert "overwrite" in box.refusal(*overwrite, status=2)


def test_folded_files_merge(box):
    box.path("a").write_text("main;f 2\n[truncated];g 1\n")
    box.path("b").write_text("[truncated];g 4\nmain;f 3\nmain;h 1\n")
    assert box.stacks("a", "b") == Stacks.parse("main;f 5\nmain;h 1\n[truncated];g 5")
    assert box.json("info", "a", "b")["complete_stacks"] == 6


def test_java_keeps_its_code_and_its_blocked_threads_from_file_to_file(box):
    classes = java.classes(box.toolbox, PROGRAMS / "hot_loop")
    command = [java.home(17) / "bin/java", "-cp", classes, "HotLoop"]
    record_series(box, "--wall", command=command, every="100ms")
    names = files(box)
    late = names[-3]
    blocked = box.stacks(late, "--thread", "Finalizer")
    assert blocked.share("java.lang.ref.Finalizer$FinalizerThread.run") > 99

    def versions(*names):
        return box.json("annotate", *names, "HotLoop.*")["functions"]

    version = max(versions(late), key=lambda version: version["samples"])
    assert any(machine.HOT_CONSTANT in row["text"] for row in version["instructions"])
    assert any(instruction["line"] for instruction in version["instructions"])
    (merged,) = [other for other in versions(*names) if other["address"] == version["address"]]
    assert merged["samples"] > version["samples"]
    assert [each["text"] for each in merged["instructions"]] == [
        each["text"] for each in version["instructions"]
    ]


def test_each_file_has_its_own_row_for_waits_before_the_first_sample(box):
    # On one CPU a new thread waits for its creator, and that wait precedes its first sample.
    command = ["taskset", "-c", 0, box.compile("family.c"), "relays", 0, 4]
    recorder = box.start_jitscope("record", "--wall", "--every", "200ms", "--", *command)
    wait_until(lambda: len(files(box)) > 4)
    recorder.communicate("")
    for name in files(box)[1:4]:
        assert box.stacks(name, "--state", "waiting").share("[[]before the first sample]") > 0
        assert not box.warnings(name)


def test_focus_and_counts_hold_in_each_file(box):
    flags = ["--focus", "thirty", "-e", "task-clock,page-faults"]
    record_series(box, *flags, command=[box.compile("shares.c"), 500])
    stacks = box.stacks(*files(box))
    assert stacks.share("thirty") == 100
    assert stacks.total() == pytest.approx(150, abs=40)


@machine.needs("diffutils")
def test_the_script_gets_each_labelled_file_whatever_its_name(box):
    name = "-a b;$(touch hit)'`touch hit`"
    script = 'cmp - "$1" && echo "$JITSCOPE_FROM $JITSCOPE_UNTIL $1" >>sent; echo chatter'
    flags = [f"--output={name}.pb.gz", "--label", "zone=north", "--on-file", script, "-d", 0.6]
    result = record_series(box, *flags, command=[box.compile("shares.c"), 700])
    rows = [line.split(" ", 2) for line in box.path("sent").read_text().splitlines()]
    assert [path for _, _, path in rows] == [f"./{path}" for path in files(box, "*.pb.gz")]
    assert 2 <= len(rows) <= 3
    assert all(before[1] == after[0] for before, after in pairwise(rows))
    assert not box.path("hit").exists()
    assert "chatter" in result.stderr and "chatter" not in result.stdout
    assert (
        "zone:[north]"
        in box.run("go", "tool", "pprof", "-symbolize=none", "-raw", rows[1][2]).stdout
    )


def test_only_the_newest_files_of_this_run_stay_and_a_failing_script_stops_nothing(box):
    box.path("profile-2000.jitscope").touch()
    flags = ["--keep", 2, "--on-file", 'echo "$1" >>seen; exit 3']
    result = record_series(box, *flags, command=["sh", "-c", "sleep 1; exit 7"], status=7)
    seen = box.path("seen").read_text().split()
    assert len(seen) > 2
    assert files(box) == ["profile-2000.jitscope", *seen[-2:]]
    assert result.stderr.count("exited with 3") == len(seen)


def test_a_script_that_hangs_holds_up_neither_recording_nor_the_limit(box):
    program = box.start("sleep", 100)
    flags = ["--every", "100ms", "--keep", 1, "--on-file", 'echo "$1" >>seen; exec sleep 100']
    recorder = box.start_jitscope("record", *flags, "-p", program.pid)
    for _ in range(3):
        assert "before its turn" in recorder.stderr.readline()
    wait_until(lambda: recorder.send_signal(signal.SIGTERM) or recorder.poll() is not None)
    # This returns only if the script, which holds the same pipe, was ended too.
    assert "did not finish" in recorder.communicate(timeout=30)[1]
    assert recorder.returncode == 0
    (stuck,) = box.path("seen").read_text().split()
    assert len(files(box)) == 2 and files(box)[0] == stuck


def test_a_folder_that_vanishes_ends_the_recording_and_not_the_program(box):
    box.run("mkdir", "out")
    command = ["sh", "-c", "sleep 0.1; mv out gone; sleep 0.7; echo survived"]
    result = record_series(box, "-o", "out/p.jitscope", command=command, status=1)
    assert "cannot write out/p-" in result.stderr
    assert result.stdout == "survived\n"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--keep", "3"], "needs --every"),
        (["--on-file", "true"], "needs --every"),
        (["--every", "0"], "at least 100ms"),
        (["--every", "soon"], "needs a time"),
        (["--every", "1", "--keep", "0"], "from 1 up"),
        (["--every", "1", "-o", "-"], "a file's name"),
        (["--every", "1", "-o", "."], "a file's name"),
        (["--every", "1", "--label", "a=b"], "-f pprof"),
        (["--every", "1", "--label", "a", "-o", "x.pb.gz"], "KEY=VALUE"),
    ],
)
def test_wrong_usage_is_refused_before_the_program_runs(box, flags, words):
    assert words in box.refusal("record", *flags, "--", "touch", "ran", status=2)
    assert not list(box.folder.iterdir())
