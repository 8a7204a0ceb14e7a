"""Recording only a part of a run, with each engine and mode."""

import pytest

ENGINES = ("perf", "ptrace")
PHASE = 600
HZ = 2000


def assert_only_the_second_phase(box, *filters):
    stacks = box.stacks(*filters)
    assert stacks.through("first").total() == stacks.through("third").total() == 0, stacks
    info = box.json("info")
    unsampled = HZ * (info["unsampled_kernel_seconds"] or 0)
    second = stacks.through("main", "second").total()
    assert second + unsampled >= 0.95 * HZ * PHASE / 1000 and second <= 1.03 * HZ * PHASE / 1000
    assert info["cpu_seconds"] == pytest.approx(PHASE / 1000, rel=0.08)


@pytest.mark.statistical
@pytest.mark.parametrize("engine", ENGINES)
def test_signals_resume_and_pause(box, engine):
    flags = ("--paused", "--engine", engine)
    box.record(box.compile("phases.c"), "signals", PHASE, hz=HZ, flags=flags)
    assert_only_the_second_phase(box)


@pytest.mark.statistical
def test_wall_time_pauses_too(box):
    box.record(box.compile("phases.c"), "signals", PHASE, hz=HZ, flags=("--paused", "--wall"))
    assert box.stacks().through("first").total() == box.stacks().through("third").total() == 0
    assert_only_the_second_phase(box, "--state", "running")
    assert box.stacks("--state", "blocked").total() == pytest.approx(0.1 * HZ, rel=0.5)


@pytest.fixture(scope="module")
def marking(library):
    return library.compile("../phases.c", "-Wl,-u,jitscope_region_begin", static=True)


@pytest.mark.statistical
@pytest.mark.parametrize("engine", ENGINES)
def test_a_program_brackets_its_own_region(box, marking, engine):
    box.record(marking, "regions", PHASE, hz=HZ, flags=("--paused", "--engine", engine))
    assert_only_the_second_phase(box)


@pytest.mark.statistical
def test_regions_do_nothing_unless_the_recording_starts_paused(box, marking):
    box.run(marking, "regions", 1)
    stacks = box.record(marking, "regions", 400, hz=HZ)
    shares = [stacks.share(phase) for phase in ("first", "second", "third")]
    assert shares == pytest.approx([100 / 6, 400 / 6, 100 / 6], abs=3)
    assert "--paused records only those" in box.recorded.stderr


@pytest.mark.parametrize("engine", ENGINES)
def test_a_delay_and_a_duration_select_a_window(box, engine):
    script = '"$0" nothing 10; sleep 1; exec "$1" 300'
    programs = (box.compile("phases.c"), box.compile("shares.c"))
    flags = ("--delay", 0.8, "-d", 1.5, "--engine", engine)
    stacks = box.record("sh", "-c", script, *programs, hz=HZ, flags=flags)
    assert stacks.through("first").total() == 0
    assert stacks.share("main", "sixty") > 40


@pytest.mark.breadth
@pytest.mark.parametrize("engine", ENGINES)
def test_code_that_was_compiled_during_a_pause_is_known(box, engine):
    box.path("late.js").write_text("""
        function hot(n) { let x = 1; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
        function run(ms) { for (const end = Date.now() + ms; Date.now() < end; ) hot(100000); }
        run(300);
        process.kill(process.ppid, "SIGUSR2");
        run(400);
    """)
    stacks = box.record("node", "late.js", hz=HZ, flags=("--paused", "--engine", engine))
    assert stacks.share("run (late.js:*") > 80
    assert stacks.percent(stacks.unknown()) < 2
