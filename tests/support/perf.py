"""Linux perf, as a source of recordings and as a reference."""

import re
from collections import Counter


def record(box, *arguments, output="perf.data", event="cpu-clock", **options):
    """Records without the build id cache and the BPF thread, which take seconds."""
    modes = [] if options.get("root") else ["--all-user", "--user-callchains"]
    common = ["-q", "-N", "--no-bpf-event", *modes, "-e", event, "-F", 1000, "-o", output]
    return box.run("perf", "record", *common, *arguments, **options)


def attach(box, pid, *flags, **options):
    """Records until the process has had a fifth of a second of CPU, however busy the machine."""
    ticks = f"$(cut -d' ' -f14 /proc/{pid}/stat)"
    wait = f'end=$(({ticks} + 20)); while [ "{ticks}" -lt $end ]; do sleep 0.05; done'
    record(box, *flags, "-p", pid, "--", "sh", "-c", wait, **options)


def own_samples(box, file="perf.data", **options):
    """The samples that `perf report` finds in each function."""
    flags = ["--stdio", "-n", "--no-children", "-g", "none", "--sort", "symbol", "--no-inline"]
    text = box.run("perf", "report", "-i", file, *flags, **options).stdout
    found = Counter()
    for count, name in re.findall(r"% +(\d+) +\[.\] (.*?)(?: +- +-)? *$", text, re.MULTILINE):
        found[name] += int(count)
    return found
