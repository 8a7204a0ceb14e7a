"""`annotate` on recordings of one known loop in each runtime."""

import re
import shutil

import pytest

from support.machine import CALL, HOT_CONSTANT, REMARK, pick
from support.sandbox import PROGRAMS, Sandbox

SOURCES = PROGRAMS / "hot_loop"
# An instruction of `mix`. AArch64 loads its constant before the loop.
MIXING = pick(x86_64=HOT_CONSTANT, aarch64="eor ")


def native(box, library):
    box.run("gcc", "-O2", "-g", box.copy(SOURCES / "hot_loop.c").name, "-o", "hot_loop")
    return ["./hot_loop"]


def node(box, library):
    return ["node", box.copy(SOURCES / "hot_loop.js")]


def hotspot(box, library):
    box.run("javac", box.copy(SOURCES / "HotLoop.java"))
    # C1's code must run for long enough to be sampled.
    return ["java", "-XX:Tier4BackEdgeThreshold=40000000", "HotLoop"]


def mcjit(box, library):
    box.run("clang", "-O2", "-g", "-S", "-emit-llvm", box.copy(SOURCES / "hot_loop.c"))
    return ["lli", "--jit-kind=mcjit", "hot_loop.ll"]


def orc(box, library):
    return ["lli", "--jit-kind=orc", mcjit(box, library)[-1]]


def luajit(box, library):
    return ["luajit", box.copy(SOURCES / "hot_loop.lua")]


def example(box, library):
    calc = box.copy(library.example("calc"))
    return [calc, "--seconds", 0.5, box.copy(SOURCES / "hot_loop.calc"), 2000]


def record_and_move_away(box, command, env):
    """Leaves only the recording, and the source in a folder of another name."""
    box.record(*command, env=env)
    box.path("moved").mkdir()
    for path in box.folder.iterdir():
        if (SOURCES / path.name).exists():
            path.rename(box.path("moved") / path.name)
        elif path.name not in ("moved", "profile.jitscope"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.fixture(scope="module")
def recorded(toolbox, library):
    """Gives the folder that holds a runtime's recording, which is made once."""
    boxes, finished = [], {}

    def find(prepare):
        if prepare not in finished:
            box = Sandbox(toolbox)
            boxes.append(box)
            record_and_move_away(box, prepare(box, library), library.env)
            finished[prepare] = box
        return finished[prepare]

    yield find
    for box in boxes:
        box.close()


def samples(lines):
    return sum(line["samples"] for line in lines)


def is_marked_hot(line):
    if not line["line"]:
        return False
    source = SOURCES / line["file"].rsplit("/", 1)[-1]
    return source.exists() and "hot" in source.read_text().splitlines()[line["line"] - 1][-8:]


@pytest.mark.parametrize("runtime", [native, node, hotspot, mcjit, orc, luajit, example])
def test_the_known_loop_is_shown_after_the_program_is_gone(recorded, runtime):
    box = recorded(runtime)
    versions = box.json("annotate", "*churn*")["functions"]
    assert all(samples(each["instructions"]) == each["samples"] for each in versions)
    total, lines = versions[0]["samples"], versions[0]["instructions"]
    assert total > 200

    shown = box.jitscope("annotate", "--source-path", "moved", "--top", "20").stdout
    hot = pick(x86_64=MIXING, aarch64="mul ") if runtime is example else MIXING
    (region, *_) = [part for part in shown.split("\nRegion ") if hot in part]
    assert "churn" in region.splitlines()[0]
    assert shown.count("Skid") == 1
    if runtime is luajit:
        assert "No source lines: the runtime gave none" in region
    else:
        assert samples(filter(is_marked_hot, lines)) >= 0.9 * total
        assert re.search(r"oop\.\w+:\d+  .* hot", region)
    if runtime is not example:  # which has only calls to go round with
        in_loops = [line for line in lines if "loop" in line]
        assert any(MIXING in line["text"] for line in in_loops)
        assert samples(in_loops) >= 0.95 * total
        assert re.search(rf"{REMARK} loop, >?\d", region)


def test_versions_stay_apart_by_tier_and_time(recorded):
    box = recorded(hotspot)
    versions = box.json("annotate", "HotLoop.churn")["functions"]
    compiled = sorted((v for v in versions if v["has_bytes"]), key=lambda v: v["version"])
    assert {each["tier"][:2] for each in compiled} == {"C1", "C2"}
    assert [each["made"] for each in compiled] == sorted(each["made"] for each in compiled)
    only = box.json("annotate", "HotLoop.churn", "--tier", "C2")["functions"]
    assert only == [each for each in versions if each["tier"] == "C2"]


def test_samples_agree_with_the_stacks(recorded):
    box = recorded(native)
    stacks = box.stacks()
    (churn,) = box.json("annotate", "churn")["functions"]
    assert churn["samples"] == stacks.through("churn").total()
    (main,) = box.json("annotate", "main")["functions"]
    calls = max(line.get("call_samples", 0) for line in main["instructions"])
    assert calls == stacks.through("main", "churn").total()
    span = ("--time", f"0-{box.json('info')['duration_seconds'] / 2}")
    (part,) = box.json("annotate", "churn", *span)["functions"]
    assert 0 < part["samples"] == box.stacks(*span).through("churn").total() < churn["samples"]


def test_an_inlined_function_is_shown_in_its_host(recorded):
    box = recorded(native)
    shown = box.jitscope("annotate", "mix").stdout
    assert re.search(r"Inlined, with [\d.]+% of all samples, into churn \(native\)", shown)
    assert "hot_loop.c:7  [mix ← churn:13]" in shown
    assert "Source not found" in shown
    (churn,) = box.json("annotate", "mix")["functions"]
    (mixing,) = [line for line in churn["instructions"] if MIXING in line["text"]]
    assert [(each["name"], each["line"]) for each in mixing["inlined"]] == [
        ("mix", 7),
        ("churn", 13),
    ]


@pytest.mark.parametrize(("runtime", "name"), [(native, "hot_loop.c"), (hotspot, "HotLoop.java")])
def test_source_that_changed_is_flagged_and_the_old_copy_is_preferred(recorded, runtime, name):
    box = recorded(runtime)
    box.path("edited").mkdir()
    box.path(f"edited/{name}").write_text("\n" + (SOURCES / name).read_text())
    edited = ["annotate", "*churn", "--source-path", "edited"]
    assert f"edited/{name} has changed since the recording" in box.jitscope(*edited).stdout
    assert box.json(*edited)["functions"][0]["sources"][0]["state"] == "changed"
    assert "changed" not in box.jitscope(*edited, "--source-path", "moved").stdout


def test_calls_variables_and_constants_keep_their_names(box):
    program = box.copy(box.compile("named_operands.c"))
    box.record(program)
    program.unlink()
    (function,) = box.json("annotate", "weigh")["functions"]
    remarks = {line.get("comment") for line in function["instructions"]}
    assert remarks >= {"total", "0.7251", '"a \\"string\\"\\n"'}
    texts = {line["text"] for line in function["instructions"]}
    assert {f"{CALL} puts@plt", f"{CALL} never_sampled"} <= texts


def test_a_tier_keeps_the_samples_in_its_calls(box):
    box.path("lines.folded").write_text("caller_[j];callee 7\ncaller_[j] 3\n")
    (caller,) = box.json("annotate", "lines.folded", "caller", "--tier", "jit")["functions"]
    assert [(line["samples"], line["call_samples"]) for line in caller["instructions"]] == [(3, 7)]
