"""what instrumented Debian programs cost in CPU time, beside the originals and valgrind"""

import shutil
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from bench.measure import cost_of, show
from support.coverage import instrument, library_of
from support.sandbox import Sandbox

PAIRS = 15
SQL = """create table t(a, b); with recursive n(i) as (select 1 union all select i + 1 from n
    where i < 100000) insert into t select i * 7919 % 10007, hex(i * i) from n;
    create index x on t(a, b); select count(distinct b), sum(a) from t where b like '%33%';
    select count(*) from t u join t v using (a) where u.b < v.b;"""
PYTHON = """import collections, re
words = re.findall(r"\\w+", open("text").read()[:1500000])
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
pairs = collections.Counter(a.lower() + b for a, b in zip(words, words[1:]))
print(sorted(pairs.items(), key=lambda item: -item[1])[0], fibonacci(29))"""
PERL = "$n{lc $_}++ for /\\w+/g; END { print scalar(@a = sort { $n{$a} <=> $n{$b} } keys %n) }"
AWK = """{ for (i = 1; i <= NF; i++) n[tolower($i)]++ }
END { for (i = 0; i < 3000000; i++) s += i % 7 * 2; for (w in n) k++; print k, s }"""
LUA = """local function f(n) return n < 2 and n or f(n - 1) + f(n - 2) end
local t = {} for line in io.lines("text") do
for w in line:gmatch("%w+") do t[w] = (t[w] or 0) + 1 end end print(f(32))"""
# A program, the library that does its work if it has one, and its arguments.
WORKLOADS: list[tuple[str, str | None, list[str]]] = [
    ("sqlite3", "libsqlite3", [":memory:", SQL]),
    ("zstd", None, ["-12", "-kf", "text"]),
    ("xz", "liblzma", ["-2", "-kf", "text"]),
    ("gzip", None, ["-6", "-kf", "text"]),
    ("python3", None, ["-c", PYTHON]),
    ("perl", None, ["-ne", PERL, "text"]),
    ("gawk", None, [AWK, "text"]),
    ("lua5.4", None, ["-e", LUA]),
]
MODES: list[tuple[str, list[str], float, float]] = [
    ("hit-or-not", [], 1.03, 1.06),
    ("counts", ["--counts"], 1.15, 1.25),
]


def make_copy(box: Sandbox, name: str, library: str | None, flags: list[str]) -> Path:
    """Returns the folder that holds the program and its library."""
    instrument(box, f"/usr/bin/{name}", *flags)
    if library:
        wanted, path = library_of(box, name, library)
        instrument(box, path, *flags, name=wanted)
    return box.path("covered").rename(box.path(f"{name}{len(flags)}"))


def cpu_time(box: Sandbox, folder: Path, name: str, arguments: list[str]) -> float:
    environment = {"LD_LIBRARY_PATH": str(folder), "JITSCOPE_COVERAGE": f"{name}.coverage"}
    command = partial(box.run, f"/usr/bin/{name}", *arguments, executable=folder / name)
    return cost_of(lambda: command(env=environment)).cpu


def measure_running(box: Sandbox) -> None:
    ratios: dict[str, list[float]] = {mode[0]: [] for mode in MODES}
    for name, library, arguments in WORKLOADS:
        folders = [Path("/usr/bin")] + [make_copy(box, name, library, mode[1]) for mode in MODES]
        rounds = [[cpu_time(box, f, name, arguments) for f in folders] for _ in range(PAIRS)]
        for index, (mode, _, _, worst) in enumerate(MODES, 1):
            ratios[mode].append(median(times[index] / times[0] for times in rounds))
            show(f"{name}, {mode}", ratios[mode][-1], "times", at_most=worst)
        peer = cost_of(partial(box.run, "valgrind", "--tool=none", f"/usr/bin/{name}", *arguments))
        show(f"{name}, valgrind with no tool", peer.cpu / median(t[0] for t in rounds), "times")
    for mode, _, mean, _ in MODES:
        show(f"geometric mean, {mode}", geometric_mean(ratios[mode]), "times", at_most=mean)


def measure_rewriting(box: Sandbox) -> None:
    for name in ["bash", "python3", "cmake"]:
        program = f"/usr/bin/{name}"
        sections = [line.split() for line in box.run("size", "-A", program).stdout.splitlines()]
        megabytes = next(int(row[1]) for row in sections if row[:1] == [".text"]) / 1e6
        cost = cost_of(partial(instrument, box, program, "--counts"))
        show(f"rewriting {name}, {megabytes:.1f} MB of code", cost.cpu / megabytes, "s/MB")


def run(box: Sandbox) -> None:
    with box.path("text").open("wb") as text:
        for header in sorted(Path("/usr/include/linux").rglob("*.h")):
            with header.open("rb") as source:
                shutil.copyfileobj(source, text)
    # xz insists on giving its output the owner of its input.
    box.run("sh", "-c", "cp text copy && mv -f copy text")
    measure_running(box)
    measure_rewriting(box)
