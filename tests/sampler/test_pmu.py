"""Known counts on a real PMU, or on the emulator's."""

import pytest

from support import machine

pytestmark = pytest.mark.arm64

INSTRUCTIONS = 100_000_000
EVENTS = {"generic": ("cycles", "instructions")}
if machine.ARCH == "aarch64":
    EVENTS["ARM"] = ("cpu_cycles", "inst_retired")


@pytest.mark.parametrize("names", EVENTS)
def test_a_focused_functions_instructions_match_a_known_count(box, library, names):
    doctor = box.json("doctor", "--events")
    if not doctor["checks"]["pmu"]["works"] and not machine.EMULATED:
        pytest.skip("this machine has no PMU")
    cycles, instructions = EVENTS[names]
    assert instructions in doctor["events"] + doctor["processor_events"]

    flags = ("-e", f"{cycles},{instructions}", "-c", 500_009, "--focus", "once")
    stacks = box.record(library.compile("counted.c"), INSTRUCTIONS, flags=flags)
    assert stacks.share("_start", "main", "once") == 100
    counted = box.json("info")["events"]["counts"][instructions]
    assert counted == pytest.approx(INSTRUCTIONS, rel=0.05)
