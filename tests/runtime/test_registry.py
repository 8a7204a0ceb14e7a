"""Recording programs that use libjitscope, and JITs that a plug-in describes."""

import signal

import pytest

from support.library import is_misnamed


def check_sums(stacks):
    assert stacks.total() > 500
    assert stacks.percent(stacks.whole()) >= 99.5
    assert stacks.percent(stacks.unknown()) <= 0.5
    assert not stacks.where(is_misnamed)
    # How much time the compiler takes beside its code depends on the build and the machine's load.
    generated = stacks.through("_start", "main (*", "main (*")
    assert generated.total() > 100
    assert generated.share("main (*", "main (*", "fib") > 10
    assert generated.share("main (*", "main (*", "pyramids", "squares") > 5


def loaded(box, pattern):
    return [
        function["name"] for function in box.json("code", "profile.jitscope", pattern)["functions"]
    ]


def numbered(prefix, count):
    return {f"{prefix}_{i}" for i in range(count)}


@pytest.fixture
def script(library):
    return library.compile("script.c")


@pytest.mark.arm64
def test_a_jit_that_keeps_replacing_its_functions(box, library):
    check_sums(box.record(*library.calc("--seconds", 1.5, "--replace", 100000), env=library.env))
    # A busy machine may not reach the rate; the benchmark holds it to that.
    assert int(box.recorded.stdout.split()[2]) > 10000
    assert "missed" not in box.recorded.stderr


def test_the_unread_end_of_a_journal_in_memory_is_not_misnamed(box, library):
    command = library.calc("--seconds", 0.3, "--replace", 20000)
    flags = ["--runtime-option", "registry.journal=memory"]
    stacks = box.record(*command, flags=flags, env=library.env)
    assert stacks.through("main (*", "fib") and not stacks.where(is_misnamed)


def test_two_recorders_attach_to_changing_code(box, library):
    command = library.calc("--seconds", 600, "--replace", 20000)
    process = box.start(*command, env=library.env)
    record = ["record", "-F", 4000, "-p", process.pid]
    recorders = [box.start_jitscope(*record, "-d", d, "-o", f"after{d}") for d in (0.3, 0.6)]
    for recorder in recorders:
        assert recorder.wait() == 0
    for stacks in map(box.stacks, ["after0.3", "after0.6"]):
        assert stacks.through("main (*", "fib") and not stacks.where(is_misnamed)


@pytest.mark.parametrize("ending", ["wait", "crash"])
def test_a_recorder_that_falls_behind_says_so_and_misnames_nothing(box, script, ending):
    # `first` is registered before the journal is overrun, and `second` takes its place unseen.
    steps = ["run", "first", "wait", "run-more", "second", "brief", 300000, "wait", ending]
    recorder = box.start_jitscope("record", "-F", 100, "--", script, *steps)
    recorder.stdout.readline()
    recorder.send_signal(signal.SIGSTOP)
    print(file=recorder.stdin, flush=True)
    recorder.stdout.readline()
    print(file=recorder.stdin, flush=True)
    recorder.send_signal(signal.SIGCONT)
    assert "of libjitscope's events" in recorder.communicate()[1]
    stacks = box.stacks()
    assert stacks.through("first", "burn") and stacks.through("burn_more")
    assert not stacks.through("first", "burn_more")


@pytest.mark.parametrize("static", [False, True])
def test_code_that_lived_for_a_moment_before_a_crash(box, library, static):
    program = library.compile("script.c", "-s", static=static)
    box.jitscope("record", "--", program, "brief", 5000, "crash", status=-signal.SIGKILL)
    assert sorted(loaded(box, "brief_*")) == sorted(numbered("brief", 5000))


@pytest.mark.parametrize("journal", ["on", "memory"])
def test_attaching_finds_old_and_brief_code_and_leaves_no_trace(box, script, journal):
    steps = ["lasting", 1500, "wait", "await-watcher", "brief", 3000, "inherited", "wait"]
    process = box.start(script, *steps, "brief", 1, "watched")
    process.stdout.readline()
    option = f"--runtime-option=registry.journal={journal}"
    recorder = box.start_jitscope("record", option, "-p", process.pid)
    print(file=process.stdin, flush=True)
    process.stdout.readline()
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait() == 0
    assert set(loaded(box, "[lb]*_[0-9]*")) >= numbered("lasting", 1500) | numbered("brief", 3000)
    assert box.stacks().share("main", "lasting_0", "burn") > 50
    assert process.communicate()[0] == "0 0\n"


def test_fork_exec_move_and_inlined_calls(box, script):
    steps = ["lasting", 1, "run", "parent", "fork", "inherited", "run", "child", "exec"]
    stacks = box.record(script, *steps, "run", "executed", "detailed")
    for frames in (
        ["parent"],
        ["lasting_0"],
        ["child"],
        ["executed"],
        ["outer", "middle", "inner"],
    ):
        assert stacks.share("_start", "main", *frames, "burn") > 10, frames
    assert loaded(box, "lasting_0") == ["lasting_0"]
    assert "libjitscope" not in box.warnings()
    assert "pinned: a cache" in box.jitscope("annotate", "profile.jitscope", "outer").stdout


def test_without_a_journal_lasting_code_is_still_named(box, script):
    flags = ["--runtime-option", "registry.journal=off"]
    stacks = box.record(script, "brief", 100, "run", "lasting", "watched", flags=flags)
    assert stacks.share("main", "lasting", "burn") > 50
    assert box.recorded.stdout == "0 0\n"
    assert "of libjitscope's events" in box.recorded.stderr


def test_a_corrupt_registry_is_reported(box, script):
    result = box.jitscope(
        "record", "--", script, "lasting", 20, "detailed", "corrupt", "crash", status=-9
    )
    assert "is corrupt" in result.stderr
    box.jitscope("code", "--disassemble", "profile.jitscope", "*")


def test_a_registry_from_the_future_is_reported(box, script):
    process = box.start(script, "future", "wait")
    process.stdout.readline()
    assert "version 2 of libjitscope's registry" in box.jitscope("stack", process.pid).stderr


@pytest.mark.arm64
def test_a_plugin_describes_a_jit_that_registers_nothing(box, library):
    flags = ["--plugin", box.copy(library.example("calc_plugin.so")).name]
    command = library.calc("--seconds", 1, "--unregistered")
    check_sums(box.record(*command, flags=flags, env=library.env))
    assert "recognised no process" in box.jitscope("record", *flags, "--", "true").stderr


def test_a_plugins_code_that_is_replaced_is_named_or_counted(box, library):
    flags = ["--plugin", box.copy(library.example("calc_plugin.so")).name]
    command = library.calc("--unregistered", "--seconds", 1.5, "--replace", 30)
    stacks = box.record(*command, flags=flags, env=library.env)
    ambiguous = box.json("info")["ambiguous_stacks"]
    assert 0 < ambiguous < 0.8 * stacks.total()
    assert stacks.where(is_misnamed).total() <= ambiguous


def test_bad_plugins_are_refused_by_name(box, library):
    def refusal(path):
        line = box.refusal("record", "--plugin", path, "--", "touch", "ran")
        assert str(path) in line and not box.path("ran").exists()
        return line

    newer = box.compile("library/odd_plugin.c", "-shared", "-fPIC", "-DVERSION=2")
    assert "is for version 2" in refusal(newer)
    assert "is not a plug-in" in refusal(box.compile("library/host.c", "-shared", "-fPIC"))
    assert "cannot load" in refusal("absent.so")

    flags = ["--plugin", box.compile("library/odd_plugin.c", "-shared", "-fPIC")]
    command = library.calc("--seconds", 0.2, "--unregistered")
    assert not box.record(*command, flags=flags, env=library.env).through("wrong")
    assert "mend its claim()" in box.recorded.stderr
