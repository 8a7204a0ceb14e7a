"""Known shares and rates."""

import signal
import time

import pytest

from support.sandbox import IS_ROOT, attach


@pytest.fixture(scope="module")
def shares(module_box):
    stacks = module_box.record(module_box.compile("shares.c"), 2000)
    return module_box, stacks


@pytest.mark.statistical
def test_known_shares_come_out_within_two_points(shares):
    _, stacks = shares
    assert stacks.share("_start", "main", "sixty") == pytest.approx(60, abs=2)
    assert stacks.share("main", "thirty", "inlined_thirty", "burn_steps") == pytest.approx(
        30, abs=2
    )
    assert stacks.share("_start", "main", "ten") == pytest.approx(10, abs=2)


@pytest.mark.statistical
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


@pytest.mark.statistical
def test_the_default_rate_is_a_thousand(box):
    box.jitscope("record", "--", box.compile("shares.c"), 300)
    assert box.json("info")["samples"] == pytest.approx(300, rel=0.1)


COPY = ("dd", "if=/dev/zero", "of=/dev/null", "bs=4M", "count=1500")


@pytest.mark.statistical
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
