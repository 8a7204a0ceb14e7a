"""A V8 whose memory we cannot read costs names, never wrong ones, and flags bring them back."""

import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from support import machine
from support import node as nodes


def record(box, node, *flags, **options):
    return box.record(node, box.copy("node/family.js"), "inChild", hz=4000, flags=flags, **options)


def is_named(stacks):
    return stacks.whole().through("inChild (family.js:16)", "busy (family.js:6)").total() > 50


def altered_node(box, optional_runtime, alter):
    """A Node 26 whose library has been through `alter`, and the environment that it needs."""
    node = optional_runtime("node26/bin/node")
    (library,) = node.parent.parent.glob("lib/libnode.so.*")
    copy = Path(shutil.copy(library, box.folder))
    alter(copy)
    return node, {
        "LD_PRELOAD": str(copy),
        "LD_LIBRARY_PATH": str(library.parent),
        "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0",
    }


def changing(symbol, value):
    def alter(library):
        sections = subprocess.check_output(["objdump", "-T", "-h", library], text=True)
        address, section = re.search(rf"(\w+) g +DO (\S+).* {symbol}\w*$", sections, re.M).groups()
        start, offset = re.search(rf" {section} +\w+ +(\w+) +\w+ +(\w+)", sections).groups()
        with library.open("r+b") as file:
            file.seek(int(address, 16) - int(start, 16) + int(offset, 16))
            file.write(struct.pack("<i", value))

    return alter


@pytest.mark.breadth
def test_a_stripped_library_loses_no_name(box, optional_runtime):
    node, env = altered_node(box, optional_runtime, lambda path: machine.build("strip", path))
    stacks = record(box, node, env=env)
    assert is_named(stacks) and stacks.through("Builtin:JSEntry")


LAYOUTS = {
    "compressed pointers": changing("v8dbg_TaggedSize\\b", 4),
    "another heap": changing("v8dbg_type_WeakArrayList__", 1),
    "other functions": changing("v8dbg_scopeinfo_idx_first_vars", 6),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.brief
def test_an_unknown_layout_is_noticed_and_its_cure_works(box, optional_runtime, layout):
    node, env = altered_node(box, optional_runtime, LAYOUTS[layout])
    stacks = record(box, node, env=env)
    in_script = {frame for stack in stacks for frame in stack if "family.js" in frame}
    assert in_script <= {"(anonymous) (family.js:1)"}
    assert "layout is new to jitscope" in box.warnings()
    (cure,) = set(re.findall(r"'--runtime-option (\S+)'", box.warnings()))
    assert is_named(record(box, node, "--runtime-option", cure, env=env))
    assert "layout" not in box.warnings()


@pytest.mark.parametrize("value", ["environment", "all"])
@pytest.mark.parametrize("version", nodes.FEW)
@pytest.mark.brief
def test_flags_give_names_and_leave_no_file(box, optional_runtime, version, value):
    stacks = record(
        box, nodes.find(version, optional_runtime), f"--runtime-option=node.flags={value}"
    )
    assert is_named(stacks)
    assert ("family.js:8" in box.jitscope("annotate", "busy").stdout) == (value == "all")
    assert {path.name for path in box.folder.iterdir()} == {"family.js", "profile.jitscope"}
    (pid,) = {function["pid"] for function in box.json("code")["functions"]}
    assert not Path(f"/tmp/perf-{pid}.map").exists()


def test_files_that_the_user_asked_for_stay(box):
    flags = ["--perf-prof", "--perf-basic-prof"]
    script = "for (let i = 0; i < 1e8; i++); process.pid"
    box.record("node", *flags, "-p", script, flags=["--runtime-option=node.flags=all"])
    assert list(box.folder.glob("jit-*.dump")) and list(box.folder.glob("isolate-*.log"))
    Path(f"/tmp/perf-{int(box.recorded.stdout)}.map").unlink()


def test_flags_that_would_make_node_abort_are_held_back(box):
    flags = ["--runtime-option=node.flags=all", "-o", box.path("profile.jitscope")]
    box.record("node", "-p", "process.env.NODE_OPTIONS", flags=flags, cwd="/usr")
    assert box.recorded.stdout == "undefined\n" and "Node got no flags" in box.warnings()


def test_another_engine_with_nodes_interface_is_not_taken_for_it(box):
    """As Bun is. Its JIT's code has no names, but Node's flags would not bring them."""
    stacks = box.record(box.compile("node/other_engine.c", "-rdynamic"), hz=2000)
    assert stacks.unknown() and "Node" not in box.recorded.stderr
