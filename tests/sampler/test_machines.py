"""Machines unlike this one, as a mount namespace can pretend them."""

import os

import pytest

CPUS = "/sys/devices/system/cpu"
PARANOID = "/proc/sys/kernel/perf_event_paranoid"


def pretend(box, files, *command, **options):
    """Runs a command that sees these texts in these files. Each is a file in the box, too."""
    unshare = ("unshare", "--map-root-user", "--mount")
    if box.run(*unshare, "true", status=None).returncode:
        pytest.skip("this system has no user namespaces")
    steps = [
        f"echo {text} >{os.path.basename(path)}; mount --bind {os.path.basename(path)} {path}"
        for path, text in files.items()
    ]
    return box.run(
        *unshare, "sh", "-ec", "; ".join([*steps, 'exec "$@"']), "sh", *command, **options
    )


def test_cpus_that_are_only_possible_get_no_buffers(box):
    record = (
        box.toolbox.jitscope,
        "record",
        "--",
        box.compile("deep.c"),
        30,
        1000,
        9999,
        9999,
        300,
    )
    pretend(box, {f"{CPUS}/possible": "0-1023"}, *record)
    assert box.json("info")["engine"] == "perf"
    stacks = box.stacks()
    assert stacks.total() > 200 and stacks.percent(stacks.whole()) > 95


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_time_on_a_cpu_that_comes_online_later_is_counted_and_explained(box):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    script = f'echo {first},{second} >online; taskset -c {second} "$0" 300'
    record = (box.toolbox.jitscope, "record", "--", "sh", "-c", script, box.compile("shares.c"))
    run = pretend(box, {f"{CPUS}/online": first}, "taskset", "-c", first, *record)
    assert f"CPU {second} came online" in run.stderr
    assert box.json("info")["unsampled_seconds"] > 0.2


@pytest.mark.parametrize("command", [("record", "--", "true"), ("doctor",)], ids=lambda c: c[0])
def test_in_a_container_on_debian_the_cure_includes_the_hosts_setting(box, command):
    refusing = (box.compile("refuse.c"), "perf_event_open", box.toolbox.jitscope, *command)
    run = pretend(box, {PARANOID: 3}, *refusing)
    said = " ".join((run.stdout + run.stderr).split())
    assert "kernel.perf_event_paranoid=2' on the host" in said and "SYS_ADMIN" in said
