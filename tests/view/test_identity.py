"""Functions that share a name stay apart in every view, and one function stays one."""

import gzip

import pytest

from support.java import classes, home
from support.sandbox import PROGRAMS
from support.timeline import write_timeline

SCALES = {"scale(int)", "scale(double)", "scale(char*)", "scale(char**)"}
BLENDS = {"blend(long)", "blend(float const&)"}


def totals(box, prefix, *arguments):
    rows = box.json("report", *arguments)["functions"]
    found = [(row["name"], row["total"]) for row in rows if row["name"].startswith(prefix)]
    assert len(dict(found)) == len(found)
    return dict(found)


def compared(box, prefix, *files):
    rows = box.json("diff", "--total", *files)["functions"]
    found = [row for row in rows if row["name"].startswith(prefix)]
    return {row["name"]: (row["before_samples"], row["after_samples"]) for row in found}


@pytest.fixture(scope="module")
def cpp(module_box):
    program = module_box.compile("namesakes/overloads.cpp")
    runs = {"profile.jitscope": (3, 9, 2), "int": (3, 0, 0), "double": (0, 3, 0)}
    for name, lengths in runs.items():
        module_box.jitscope("record", "-F", 4000, "-o", name, "--", program, *lengths)
    return module_box


def test_overloads_show_their_parameters_and_other_names_do_not(cpp):
    scales = totals(cpp, "scale")
    assert set(scales) == SCALES
    assert scales["scale(double)"] > 2 * scales["scale(int)"]
    assert set(totals(cpp, "alone")) == {"alone"}
    tree = cpp.json("report", "--callees", "main", "--min", 0)["callees"]
    assert {node["name"] for node in tree} >= SCALES


def test_inlined_copies_of_static_overloads_go_with_their_own_function(cpp):
    blends = totals(cpp, "blend")
    assert set(blends) == BLENDS
    assert blends["blend(long)"] > 1.4 * blends["blend(float const&)"]


@pytest.mark.parametrize("form", ["folded", "pprof", "speedscope", "callgrind", "firefox"])
def test_every_export_has_each_overload(cpp, form):
    cpp.jitscope("export", "-f", form, "-o", f"out-{form}")
    content = cpp.path(f"out-{form}").read_bytes()
    content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    assert all(name.encode() in content for name in SCALES | BLENDS)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("scale", SCALES),
        ("scale(int)", {"scale(int)"}),
        ("scale(d*)", {"scale(double)"}),
        ("scale(char*)", {"scale(char*)"}),
        ("scale(char **)", {"scale(char**)"}),
        ("alone(int)", {"alone"}),
    ],
)
def test_patterns_match_names_and_parameters(cpp, pattern, expected):
    assert {each["label"] for each in cpp.json("annotate", pattern)["functions"]} == expected
    callers = cpp.json("report", "--callers", pattern)["callers"]
    assert {node["name"] for node in callers if node["parent"] is None} == expected


def test_dump_and_focus_take_one_overload(cpp, box):
    assert "'scale(int)'" in cpp.refusal("dump", "scale(*[te])")
    assert "dumped scale(double)" in cpp.jitscope("dump", "scale(double)").stderr
    program = box.compile("namesakes/overloads.cpp")
    stacks = box.record(program, 2, 2, 0, hz=4000, flags=["--focus", "scale(double)"])
    assert stacks.total() > 20
    assert box.json("report", "--callers", "scale(double)")["callers"][0]["total"] == stacks.total()


def test_a_function_pairs_with_itself_when_its_overload_is_in_one_run_only(cpp):
    (alone,) = totals(cpp, "scale", "int").values()
    rows = compared(cpp, "scale", "int", "profile.jitscope")
    assert rows["scale(int)"] == (alone, totals(cpp, "scale")["scale(int)"])
    assert rows["scale(double)"][0] == 0
    listing = cpp.json("diff", "int", "profile.jitscope", "scale")["listing"]
    assert listing["name"] == "scale(int)"
    assert {row["edit"] for row in listing["instructions"]} == {"kept"}


def test_overloads_from_different_files_stay_apart(cpp):
    (first,), (second,) = (totals(cpp, "scale", name).values() for name in ("int", "double"))
    assert totals(cpp, "scale", "int", "double") == {"scale(int)": first, "scale(double)": second}
    expected = {"scale(int)": (first, 0), "scale(double)": (0, second)}
    assert compared(cpp, "scale", "int", "double") == expected


def test_static_functions_are_known_by_their_files_and_pair_across_builds(box):
    for name, flags in (("profile.jitscope", ()), ("rebuilt", ("-O1",))):
        program = box.compile("namesakes/first.c", PROGRAMS / "namesakes/second.c", *flags)
        box.jitscope("record", "-F", 4000, "-o", name, "--", program)
    helpers = totals(box, "helper")
    assert set(helpers) == {"helper (first.c)", "helper (second.c)"}
    assert helpers["helper (second.c)"] > 2 * helpers["helper (first.c)"]
    (found,) = box.json("annotate", "helper (first.c)")["functions"]
    assert found["file"].endswith("/first.c")
    rows = compared(box, "helper", "profile.jitscope", "rebuilt")
    assert set(rows) == set(helpers) and all(all(counts) for counts in rows.values())


def test_without_debug_information_addresses_tell_them_apart(box):
    second = PROGRAMS / "namesakes/second.c"
    flags = ("-g0", "-freorder-blocks-and-partition")
    program = box.compile("namesakes/first.c", second, *flags)
    box.record(program, hz=4000)
    lines = box.run("nm", program).stdout.splitlines()
    addresses = [int(line.split()[0], 16) for line in lines if line.endswith(" helper")]
    assert set(totals(box, "helper")) == {f"helper (first+{each:#x})" for each in addresses}
    box.run("cp", "profile.jitscope", "copy")
    doubled = {name: 2 * count for name, count in totals(box, "helper").items()}
    assert totals(box, "helper", "profile.jitscope", "copy") == doubled
    assert {each["name"] for each in box.json("annotate", "split")["functions"]} == {
        "split",
        "split.cold",
    }
    assert set(totals(box, "split")) == {"split"}


def test_java_overloads_are_one_row_each_in_all_tiers(box):
    folder = classes(box.toolbox, PROGRAMS / "namesakes")
    box.record(home(17) / "bin/java", "-cp", folder, "Overloads", hz=1000)
    first, second = "Overloads.scale(int[])", "Overloads.scale(java.lang.String)"
    scales = totals(box, "Overloads.scale")
    assert set(scales) == {first, second} and scales[second] > 2 * scales[first]
    assert set(totals(box, "Overloads.spin")) == {"Overloads.spin"}
    assert box.json("report", "--callers", "*.scale(int[])")["callers"][0]["name"] == first


def test_dotnet_overloads_may_differ_only_in_what_they_return(box):
    signatures = [
        "int32 [App] Money::Round(int32)",
        "int32 [App] Money::Round(float64)",
        "int32 [App] Money::op_Explicit(valuetype Money)",
        "int64 [App] Money::op_Explicit(valuetype Money)",
    ]
    tiers = ("[QuickJitted]", "[OptimizedTier1]")
    names = [signature + tier for tier in tiers for signature in signatures]
    lines = [f"{0x1000 * number:x} 10 {name}\n" for number, name in enumerate(names, 1)]
    box.path("perf-1.map").write_text("".join(lines))
    labels = [each["label"] for each in box.json("code", "perf-1.map")["functions"]]
    assert labels == 2 * ["Money::Round(int32)", "Money::Round(float64)", *signatures[2:]]


def test_a_name_that_expands_without_bound_is_left_as_it_is(box):
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    bomb = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)
    write_timeline(box.path("profile.jitscope"), [("f", bomb), ("f", "_Z1fi"), ("f", "_Z1fd")])
    assert set(totals(box, "f")) == {"f", "f(int)", "f(double)"}


@pytest.fixture(scope="module")
def closures(module_box):
    """Two runs, of which the second has its lines moved down by one."""
    script = module_box.copy("namesakes/closures.js")
    for name in ("old", "new"):
        module_box.jitscope("record", "-F", 2000, "-o", name, "--", "node", script)
        script.write_text("\n" + script.read_text())
    return module_box


def test_closures_pair_in_order_when_their_lines_move(closures):
    for prefix, places in (
        ("run (closures.js:", [("7", "8"), ("8", "9")]),
        ("(anonymous) (closures.js:", [("9:39", "10:39"), ("9:59", "10:59")]),
    ):
        old, new = (totals(closures, prefix, name) for name in ("old", "new"))
        rows = compared(closures, prefix, "old", "new")
        for before, after in places:
            expected = (old[f"{prefix}{before})"], new[f"{prefix}{after})"])
            assert rows[f"{prefix}{after})"] == expected


def test_the_page_finds_no_change_between_a_run_and_itself(closures, browser):
    closures.jitscope("diff", "old", "old", "-o", "same.html")
    browser.open(closures.path("same.html"))
    browser.press("/", *"^run.\\(closures")
    for _ in range(2):
        browser.press("Enter")
        status = browser.text("#flame-status")
        assert status.startswith("run (closures.js:") and "+0.0% from" in status
