"""Known shares, rates and families of processes."""

import resource
import signal
import time

import pytest

from support.sandbox import IS_ROOT, wait_until


@pytest.fixture(scope="module")
def shares(module_box):
    stacks = module_box.record(module_box.compile("shares.c"), 2000)
    return module_box, stacks


def limits(**wanted):
    def apply():
        for name, value in wanted.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name.upper()}"), (value, value))

    return {"preexec_fn": apply}


def attach(box, process, *flags, **options):
    """Starts recording a process, and returns once samples are being taken."""
    box.path("profile.jitscope").unlink(missing_ok=True)
    recorder = box.start_jitscope("record", "-F", 8192, *flags, "-p", process.pid, **options)
    wait_until(lambda: box.path("profile.jitscope").exists() or recorder.poll() is not None)
    return recorder


def test_known_shares_come_out_within_two_points(shares):
    _, stacks = shares
    assert stacks.share("_start", "main", "sixty") == pytest.approx(60, abs=2)
    assert stacks.share("main", "thirty", "inlined_thirty", "burn_steps") == pytest.approx(
        30, abs=2
    )
    assert stacks.share("_start", "main", "ten") == pytest.approx(10, abs=2)


def test_the_expected_samples_arrive_and_the_rate_is_told(shares):
    box, stacks = shares
    expected = 8.192 * float(box.recorded.stdout.split()[-1])
    info = box.json("info")
    assert 0.97 * expected <= stacks.total() <= 1.03 * expected
    assert (info["samples"], info["requested_hz"], info["engine"]) == (stacks.total(), 8192, "perf")
    assert info["achieved_hz"] == pytest.approx(8192, rel=0.03)
    assert f"{info['samples']:,} samples" in box.recorded.stderr
    assert "of 8,192 asked" in box.recorded.stderr
    assert "next: jitscope report profile.jitscope" in box.recorded.stderr


def test_a_sample_takes_under_eight_bytes(shares):
    box, stacks = shares
    assert box.path("profile.jitscope").stat().st_size <= 8 * stacks.total()


def test_the_default_rate_is_a_thousand(box):
    box.jitscope("record", "--", box.compile("shares.c"), 300)
    assert box.json("info")["samples"] == pytest.approx(300, rel=0.1)


COPY = ("dd", "if=/dev/zero", "of=/dev/null", "bs=4M", "count=1500")


def test_kernel_time_is_an_amount_of_its_own_for_a_plain_user(box):
    box.record(*COPY)
    info = box.json("info")
    assert info["unsampled_kernel_seconds"] > 0.8 * info["cpu_seconds"]
    assert info["samples"] < 0.2 * 8192 * info["cpu_seconds"]
    assert "in the kernel" in box.recorded.stderr


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
def test_root_sees_kernel_frames_under_user_frames(box):
    box.record(*COPY, hz=2000, root=True)
    assert box.stacks("--tiers", root=True).share("*read", "vfs_read_[k]") > 80


def test_children_are_followed_through_fork_and_exec(box):
    stacks = box.record(box.compile("family.c"), "children", 500, 4, hz=2000)
    assert stacks.share("_start", "main", "forked_child") == pytest.approx(50, abs=5)
    assert stacks.share("_start", "main", "executed_child") == pytest.approx(50, abs=5)
    assert stacks.percent(stacks.unknown()) < 0.1
    assert box.json("info")["process_count"] >= 495


def assert_only_busy_threads_show(box):
    stacks = box.stacks("--threads")
    busy = [stacks.through(f"?busy-{number} *", "busy").total() for number in range(10)]
    assert min(busy) > 0.05 * stacks.total(), busy
    assert stacks.share("idle") < 2
    # Crowded threads spend up to 6% of their time in the kernel, where a plain user gets no sample.
    info = box.json("info")
    assert sum(busy) + info["lost"] >= 0.9 * 10 * 100 * 8.192
    user_seconds = info["cpu_seconds"] - info["unsampled_kernel_seconds"]
    assert info["samples"] + info["lost"] >= 0.97 * 8192 * user_seconds


def test_two_thousand_threads_with_few_descriptors_when_launched(box):
    program = box.compile("family.c")
    box.record(program, "threads", 2000, 10, 100, input="\n", **limits(nofile=1024))
    assert_only_busy_threads_show(box)


def test_two_thousand_threads_with_few_descriptors_when_attached(box):
    program = box.start(box.compile("family.c"), "threads", 2000, 10, 100)
    program.stdout.readline()
    recorder = attach(box, program, **limits(nofile=1024))
    program.communicate("\n")
    assert recorder.wait() == 0, recorder.stderr.read()
    assert_only_busy_threads_show(box)


def test_attach_follows_threads_that_come_and_go_and_counts_none_twice(box):
    program = box.start(box.compile("family.c"), "churn")
    program.stdout.readline()
    box.jitscope("record", "-F", 4000, "-d", 1, "-p", program.pid)
    info = box.json("info")
    assert info["thread_count"] > 20
    assert info["samples"] < 1.1 * 4000 * 0.0025 * info["thread_count"]
    assert box.stacks().share("relay") > 90
    assert program.poll() is None


def test_two_recorders_share_little_locked_memory(box):
    command = ("record", "-F", 2000, "--", box.compile("shares.c"), 500)
    recorders = [
        box.start_jitscope(command[0], "-o", name, *command[1:], **limits(memlock=65536))
        for name in "ab"
    ]
    results = [(recorder.wait(), recorder.stderr.read()) for recorder in recorders]
    assert any(status == 0 for status, _ in results)
    for name, (status, said) in zip("ab", results, strict=True):
        assert box.stacks(name).share("main", "sixty") > 50 if status == 0 else "ulimit -l" in said


def test_a_fragile_program_notices_neither_attach_nor_detach(box):
    program = box.start(box.compile("fragile.cpp"))
    program.stdout.readline()
    recorder = attach(box, program)
    time.sleep(1)
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait() == 0
    assert program.communicate("\n", timeout=20)[0] == "0 interrupted\n"
    stacks = box.stacks()
    assert stacks.share("*dlopen*") > 1 and stacks.share("__cxa_throw") > 1
    assert stacks.percent(stacks.whole()) > 97
