"""`annotate` on recordings of one known loop in each runtime."""

import re
import shutil

import pytest

from support.sandbox import PROGRAMS, Sandbox

SOURCES = PROGRAMS / "hot_loop"
CONSTANT = "0x5bd1e995"


def native(box):
    box.copy(SOURCES / "hot_loop.c")
    box.run("gcc", "-O2", "-g", "hot_loop.c", "-o", "hot_loop")
    return ["./hot_loop"]


def record_and_move_away(box, command):
    """Leaves only the recording, and the source in a folder of another name."""
    box.record(*command)
    box.path("moved").mkdir()
    for path in box.folder.iterdir():
        if (SOURCES / path.name).exists():
            path.rename(box.path("moved") / path.name)
        elif path.name not in ("moved", "profile.jitscope"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.fixture(scope="module")
def recorded(toolbox):
    """Gives the folder that holds a runtime's recording, which is made once."""
    boxes = {}

    def find(prepare):
        if prepare not in boxes:
            box = boxes[prepare] = Sandbox(toolbox)
            record_and_move_away(box, prepare(box))
        return boxes[prepare]

    yield find
    for box in boxes.values():
        box.close()


def samples(lines):
    return sum(line["samples"] for line in lines)


def is_marked_hot(line):
    source = SOURCES / line["file"].rsplit("/", 1)[-1]
    return source.exists() and "hot" in source.read_text().splitlines()[line["line"] - 1][-8:]


RUNTIMES = [native]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_known_loop_is_shown_after_the_program_is_gone(recorded, runtime):
    box = recorded(runtime)
    versions = box.json("annotate", "*churn*")["functions"]
    assert all(samples(each["instructions"]) == each["samples"] for each in versions)
    hottest = versions[0]
    lines = hottest["instructions"]
    assert hottest["samples"] > 500

    in_loops = [line for line in lines if "loop" in line]
    assert any(CONSTANT in line["text"] for line in in_loops)
    assert samples(in_loops) >= 0.95 * hottest["samples"]
    assert samples(line for line in lines if line["line"] and is_marked_hot(line)) >= (
        0.9 * hottest["samples"]
    )

    shown = box.jitscope("annotate", "--source-path", "moved", "--top", "20").stdout
    (region, *_) = [part for part in shown.split("\nRegion ") if CONSTANT in part]
    assert "churn" in region.splitlines()[0]
    assert re.search(r"# loop, \d", region)
    assert re.search(r"oop\.\w+:\d+  .* hot", region)
    assert shown.count("Skid") == 1


def test_samples_agree_with_the_stacks(recorded):
    box = recorded(native)
    stacks = box.stacks()
    (churn,) = box.json("annotate", "churn")["functions"]
    assert churn["samples"] == stacks.through("churn").total()
    (main,) = box.json("annotate", "main")["functions"]
    assert max(line.get("call_samples", 0) for line in main["instructions"]) == churn["samples"]
    half = box.json("annotate", "churn", "--time", "0-0.1")["functions"][0]["samples"]
    assert 0 < half == box.stacks("--time", "0-0.1").through("churn").total() < churn["samples"]


def test_an_inlined_function_is_shown_in_its_host(recorded):
    box = recorded(native)
    shown = box.jitscope("annotate", "mix").stdout
    assert re.search(r"Inlined, with [\d.]+% of all samples, into churn \(native\)", shown)
    assert "hot_loop.c:7  [mix ← churn:13]" in shown
    assert "Source not found" in shown
    (churn,) = box.json("annotate", "mix")["functions"]
    (multiply,) = [line for line in churn["instructions"] if CONSTANT in line["text"]]
    assert [(each["name"], each["line"]) for each in multiply["inlined"]] == [
        ("mix", 7),
        ("churn", 13),
    ]


def test_source_that_changed_is_flagged_and_the_unchanged_copy_is_preferred(recorded):
    box = recorded(native)
    box.path("edited").mkdir()
    box.path("edited/hot_loop.c").write_text("\n" + (SOURCES / "hot_loop.c").read_text())
    edited = ["annotate", "churn", "--source-path", "edited"]
    assert "edited/hot_loop.c has changed since the recording" in box.jitscope(*edited).stdout
    assert box.json(*edited)["functions"][0]["sources"][0]["state"] == "changed"
    assert "changed" not in box.jitscope(*edited, "--source-path", "moved").stdout


def test_calls_variables_and_constants_keep_their_names(box):
    program = box.copy(box.compile("named_operands.c"))
    box.record(program)
    program.unlink()
    (function,) = box.json("annotate", "weigh")["functions"]
    remarks = {line.get("comment") for line in function["instructions"]}
    assert remarks >= {"total", "0.375", '"a \\"string\\"\\n"'}
    assert {"call puts@plt", "call never_sampled"} <= {i["text"] for i in function["instructions"]}
