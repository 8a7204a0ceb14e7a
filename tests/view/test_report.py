"""`info` and `report` on stacks whose every count is known."""

import pytest

FOLDED = """\
main;parse;lex 40
main;parse 10
main;eval_[j];eval_[j];eval_[j];lex 20
main;eval_[j];write;sys_write_[k] 15
main;[unknown 0x1000] 5
[truncated];parse;lex 10
"""


@pytest.fixture
def folded(box):
    box.path("a.folded").write_text(FOLDED)
    return box


def amounts(rows):
    return {row["name"]: (row["self"], row["total"]) for row in rows}


def paths(nodes):
    """The total of each path from the top of a tree."""
    names = []
    for node in nodes:
        above = "" if node["parent"] is None else names[node["parent"]] + ";"
        names.append(above + node["name"])
    return {name: node["total"] for name, node in zip(names, nodes, strict=True)}


def body(box, *arguments):
    """The lines under a report's headings, with runs of spaces as one."""
    table = box.jitscope("report", *arguments).stdout.split("\n\n")[1]
    return [" ".join(line.split()) for line in table.splitlines()[1:]]


def test_info_counts_what_is_doubtful_and_admits_what_it_does_not_know(folded):
    info = folded.json("info", "a.folded")
    assert (info["samples"], info["complete_stacks"], info["lost"]) == (100, 90, 0)
    assert (info["truncated_stacks"], info["unknown_stacks"]) == (10, 5)
    assert (info["engine"], info["requested_hz"], info["achieved_hz"]) == ("folded", None, None)
    text = " ".join(folded.jitscope("info", "a.folded").stdout.split())
    assert "Whole stacks 90.0%" in text and "Truncated 10.0%" in text and "Unknown 5.0%" in text


def test_recursion_counts_once_in_a_total(folded):
    assert amounts(folded.json("report", "a.folded")["functions"]) == {
        "lex": (70, 70),
        "sys_write": (15, 15),
        "parse": (10, 60),
        "[unknown 0x1000]": (5, 5),
        "main": (0, 90),
        "eval": (0, 35),
        "write": (0, 15),
    }


def test_a_table_is_headed_by_its_doubts_and_sums_the_rows_that_it_omits(folded):
    text = folded.jitscope("report", "a.folded").stdout
    assert "85.0% of stacks are whole and named" in text
    assert "10.0% of stacks do not reach" in text
    assert "5.0% of stacks hold code that nothing describes" in text
    assert "\x1b" not in text
    assert body(folded, "a.folded", "--by", "function", "--sort", "total", "-n2") == [
        "- 90.0% 90 main",
        "70.0% 70 70.0% 70 lex",
        "30.0% 30 in 5 more; --top 0 lists all",
    ]


def test_tiers_and_the_tier_filter_agree(folded):
    assert amounts(folded.json("report", "a.folded", "--by", "tier")["tiers"]) == {
        "native": (80, 100),
        "kernel": (15, 15),
        "unknown": (5, 5),
        "jit": (0, 35),
    }
    assert folded.json("report", "a.folded", "--tier", "kernel")["samples"] == 15


def test_the_tree_branches_only_where_calls_do(folded):
    assert body(folded, "a.folded", "--tree") == [
        "90.0% 90 ├ main",
        "50.0% 50 10.0% │ ├ parse",
        "40.0% 40 40.0% │ │ lex",
        "35.0% 35 │ ├ eval",
        "20.0% 20 │ │ ├ eval up to 2 deep",
        "20.0% 20 20.0% │ │ │ lex",
        "15.0% 15 │ │ └ write",
        "15.0% 15 15.0% │ │ sys_write",
        "5.0% 5 5.0% │ └ [unknown 0x1000]",
        "10.0% 10 └ [truncated]",
        "10.0% 10 parse",
        "10.0% 10 10.0% lex",
    ]


def test_small_branches_are_summed(box):
    box.path("a").write_text("main;hot 900\n" + "".join(f"main;f{i} 1\n" for i in range(100)))
    assert body(box, "a", "--tree")[1:] == ["90.0% 900 90.0% ├ hot", "10.0% 100 └ 100 smaller ones"]
    assert len(body(box, "a", "--tree", "--min", "0")) == 102


def test_callers_and_callees(folded):
    assert paths(
        folded.json("report", "a.folded", "--callers", "l?x", "--depth", 3)["callers"]
    ) == {
        "lex": 70,
        "lex;parse": 50,
        "lex;parse;main": 40,
        "lex;parse;[truncated]": 10,
        "lex;eval": 20,
        "lex;eval;eval": 20,
    }
    callees = folded.json("report", "a.folded", "--callees", "parse")["callees"]
    assert paths(callees) == {"parse": 60, "parse;lex": 50}
    assert "did you mean 'parse'" in folded.refusal("report", "a.folded", "--callers", "prase")


def test_a_rare_fault_is_not_rounded_away(box):
    box.path("a").write_text("main 99999\n[truncated] 1\n")
    text = box.jitscope("report", "a").stdout
    assert ">99.9% of stacks are whole and named" in text and "<0.1% truncated" in text
    assert amounts(box.json("report", "a")["functions"])["[truncated]"] == (1, 1)


@pytest.mark.parametrize("view", [[], ["--tree"], ["--callers", "leaf"], ["--callees", "main"]])
def test_a_very_deep_stack_with_awkward_names(box, view):
    box.path("a").write_bytes(b"main;\x1b[2J%n\xff;" + b"f;" * 30_000 + b"leaf 3\n")
    text = box.jitscope("report", "a", *view).stdout
    assert r"\x1b[2J%n\xff" in text and "\x1b" not in text and len(text) < 1000
    assert box.json("report", "a", *view)["samples"] == 3


@pytest.mark.parametrize(
    "options",
    ["--by colour", "--sort name", "--top=-1", "--tree --min nan", "--depth 2", "--tree --by tier"],
)
def test_wrong_usage(folded, options):
    assert "report --help" in folded.refusal("report", "a.folded", *options.split(), status=2)


@pytest.fixture(scope="module")
def recorded(module_box):
    module_box.record(module_box.compile("report/two_threads.c"))
    return module_box


def test_a_recording_by_thread_module_and_time(recorded):
    threads = recorded.json("report", "--by", "thread")["threads"]
    assert [row["name"] for row in threads] == ["late", "two_threads"]
    late = recorded.json("report", "--thread", "late")
    assert late["samples"] == threads[0]["self"] and late["functions"][0]["name"] == "spin"
    assert recorded.json("report", "--by", "module")["modules"][0]["name"].endswith("/two_threads")
    early = recorded.json("report", "--by", "thread", "--time", "-100ms")["threads"]
    assert [row["name"] for row in early] == ["two_threads"]


def test_kernel_time_is_an_amount_of_its_own(recorded):
    info = recorded.json("info")
    assert info["unsampled_kernel_seconds"] == pytest.approx(0.2, abs=0.08)
    assert info["samples"] == pytest.approx(0.5 * 8192, rel=0.1)
    assert "was in the kernel, and is in no sample" in recorded.jitscope("report").stdout
    assert "in the kernel" in recorded.jitscope("info").stdout
