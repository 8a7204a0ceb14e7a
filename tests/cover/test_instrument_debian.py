"""Instrumented copies of real, stripped programs behave as the originals do."""

import collections
import shutil

import pytest

from support.coverage import instrument, library_of, modules

TEXT = "/usr/share/common-licenses/GPL-3"
SQL = """create table t(a, b); with recursive n(i) as (select 1 union all select i + 1 from n
    where i < 500) insert into t select i * 7 % 101, printf('%x-%.2f', i, i / 3.0) from n;
    create index x on t(a); select a, count(*), max(b) from t group by a order by 3 limit 5;"""
PYTHON = """import json, re, threading, zlib
t = threading.Thread(target=lambda: print(sorted(json.loads('{"b": 1, "a": [2.5]}').items())))
t.start(); t.join()
try: 1 / 0
except ZeroDivisionError as e: print(e, re.sub("a+", "b", "caat"), zlib.crc32(b"x"), 7 ** 99)
raise SystemExit(4)"""
COMMANDS = {
    "bash": ["-c", "f() { echo $(($1 * 2)); }; for i in 1 2; do echo $(f $i) | cat; done; exit 9"],
    "cmake": ["-E", "sha256sum", TEXT],
    "dash": ["-c", "x=$(echo a b); case $x in a*) echo $x;; esac; nonesuch"],
    "date": ["-u", "-d", "2020-02-29 + 1 year", "+%A %F"],
    "diff": ["-u", TEXT, "/usr/share/common-licenses/GPL-2"],
    "find": ["/usr/include/linux", "-name", "a*.h", "-size", "+2k"],
    "gdb": ["-batch", "-nx", "-ex", "p 6 * 7", "-ex", "p nonesuch", "-ex", "p/x 255"],
    "grep": ["-Ein", "warrant(y|ies)", TEXT],
    "gzip": ["-9cn", TEXT],
    "ls": ["-l", "/usr/share/common-licenses", "/nonesuch"],
    "make": ["-f", "/dev/null", "--eval", "all: ; @echo $(sort b a)"],
    "ninja": ["-t", "list"],
    "od": ["-tx2z", TEXT],
    "perl": ["-e", 'my %h; $h{lc $_}++ for map /\\w+/g, <>; eval { die "x" }; print $h{the}', TEXT],
    "python3": ["-c", PYTHON],
    "readelf": ["-a", "/bin/true"],
    "sed": ["-E", "s/(\\w+) (\\w+)/\\2 \\1/g", TEXT],
    "sha256sum": [TEXT],
    "sort": ["-fu", TEXT],
    "sqlite3": [":memory:", SQL],
    "tar": ["cf", "-", "-C", "/usr/share", "common-licenses"],
    "xz": ["-c", TEXT],
    "zstd": ["-19", "-T2", "-c", TEXT],
}
LIBRARIES = {"sqlite3": "libsqlite3", "xz": "liblzma", "ninja": "libstdc++", "od": "libc.so"}
LARGE = {"cmake", "gdb", "python3", "perl"}


def marked(name):
    marks = [pytest.mark.arm64] if name in ("sed", "dash", "ls") else [pytest.mark.breadth]
    return pytest.param(name, marks=marks)


@pytest.mark.parametrize("name", map(marked, COMMANDS))
def test_the_copy_gives_the_same_output_and_status(box, name):
    program = f"/usr/bin/{name}"
    expected = box.run(name, *COMMANDS[name], executable=program, status=None)
    for flags in [["--counts"]] if name in LARGE else [["--counts"], []]:
        copy, summary = instrument(box, program, *flags)
        assert len(summary["skipped"]) <= 0.01 * (summary["functions"] + len(summary["skipped"]))
        if name in LIBRARIES:
            wanted, library = library_of(box, program, LIBRARIES[name])
            instrument(box, library, *flags, name=wanted)
        environment = {"LD_LIBRARY_PATH": str(copy.parent), "JITSCOPE_COVERAGE": f"c{len(flags)}"}
        result = box.run(name, *COMMANDS[name], executable=copy, status=None, env=environment)
        assert (result.stdout, result.returncode) == (expected.stdout, expected.returncode)
        assert "jitscope:" not in result.stderr
        report = box.jitscope("report", f"c{len(flags)}", "--by", "module").stdout
        ran = [line.split()[0] for line in report.splitlines() if "%" in line]
        assert len(ran) == 1 + (name in LIBRARIES)
        assert not any(tally.startswith("0/") for tally in ran)


def read_callgrind(path, library):
    """How often each instruction of the library ran."""
    counts, is_ours, is_call = collections.Counter(), False, False
    for line in path.read_text().splitlines():
        if line.startswith("ob="):
            is_ours = library in line
        elif line.startswith("0x") and is_ours and not is_call:
            address, count = line.split()
            counts[int(address, 16)] += int(count)
        is_call = line.startswith("calls=")
    return counts


def test_block_counts_equal_those_of_callgrind(box):
    command = [shutil.which("gzip"), "-9cn", TEXT]
    check_against_callgrind(box, command, command[0], "gzip")
    wanted, library = library_of(box, "sqlite3", "libsqlite3")
    check_against_callgrind(box, [shutil.which("sqlite3"), ":memory:", SQL], library, wanted)


def check_against_callgrind(box, command, binary, name):
    box.run(
        *("valgrind", "--tool=callgrind", "--callgrind-out-file=reference", "--dump-instr=yes"),
        *("--dump-line=no", "--compress-pos=no", "--compress-strings=no", "--skip-plt=no"),
        *command,
    )
    expected = read_callgrind(box.path("reference"), name)
    copy, _ = instrument(box, binary, "--counts", name=name)
    environment = {"LD_LIBRARY_PATH": str(copy.parent), "JITSCOPE_COVERAGE": name}
    box.run(*command, executable=copy if binary == command[0] else command[0], env=environment)
    (module,) = modules(box, name).values()
    copy, _ = instrument(box, binary, name=name)
    environment["JITSCOPE_COVERAGE"] = f"{name}.hits"
    box.run(*command, executable=copy if binary == command[0] else command[0], env=environment)
    (hits,) = modules(box, f"{name}.hits").values()
    for hit, block in zip(hits["blocks"], module["blocks"], strict=True):
        assert hit["count"] == min(block["count"], 1)
        for way in {"taken", "not_taken"} & hit.keys():
            assert hit[way] in (None, min(block[way], 1))

    # Valgrind counts each round of a repeated instruction, and does not place .init and .fini.
    rounds = box.run("sh", "-c", f"objdump -d {binary} | grep -P '\\trep' | cut -d: -f1").stdout
    repeated = {int(word, 16) for word in rounds.split()}
    start, end = min(expected), max(expected)
    ours = {int(block["address"], 16): block["count"] for block in module["blocks"]}
    compared = {a: count for a, count in ours.items() if start <= a <= end and a not in repeated}
    assert sum(count > 0 for count in compared.values()) > 300
    assert {a: (count, expected[a]) for a, count in compared.items() if count != expected[a]} == {}
