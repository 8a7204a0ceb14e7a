"""The release archive, unpacked by a plain user where there is nothing else."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import java, jitdump, machine
from support.sandbox import BUILD, PROGRAMS, ROOT, SANITIZED, public_folder
from support.stacks import Stacks

pytestmark = pytest.mark.skipif(SANITIZED or machine.EMULATED, reason="this build is not shipped")

# The new root has the archive, a static program, /proc and /dev/null.
ENTER = """mkdir -p root/proc root/dev root/tmp; touch root/dev/null
mount --rbind /proc root/proc; mount --bind /dev/null root/dev/null
exec unshare --root=root --wd=/tmp "$@"
"""


@pytest.fixture(scope="module")
def archive():
    folder = public_folder()
    subprocess.run([sys.executable, ROOT / "tools/release.py", BUILD, folder], check=True)
    yield next(folder.iterdir())
    shutil.rmtree(folder)


def unpack(box, archive, name):
    box.run("mkdir", "-p", name)
    box.run("tar", "-xf", archive, "-C", name)
    (top,) = box.path(name).iterdir()
    return top


@pytest.fixture(scope="module")
def top(module_box, archive):
    return unpack(module_box, archive, "any where")


def test_it_is_small_and_has_the_licence_of_each_library(archive, top):
    assert re.fullmatch(rf"jitscope-[\d.]+-linux-{machine.ARCH}", top.name)
    assert archive.name == f"{top.name}.tar.gz" and archive.stat().st_size < 15e6
    licences = top / "share/doc/jitscope/licences"
    names = {path.name for path in licences.iterdir()}
    assert {"libc6", "libglib2.0-0", "libzydis4.0", "libiberty-dev", "LGPL-2.1"} <= names
    assert (top / "share/doc/jitscope/LICENSE").exists()


def test_a_flame_graph_in_an_empty_root(box, archive, browser):
    enter = ["unshare", "--map-root-user", "--mount", "sh", "-ec", ENTER, "sh"]
    if box.run(*enter[:3], "true", status=None).returncode:
        pytest.skip("user namespaces are not allowed here")
    jitscope = f"/{unpack(box, archive, 'root').name}/bin/jitscope"
    shutil.copy(box.compile("shares.c", "-static"), box.path("root/program"))
    box.run(*enter, jitscope, "record", "-o", "ü.html", "--", "/program", 300)
    browser.open(box.path("root/tmp/ü.html"), "view=table")
    assert {"sixty", "main"} <= set(browser.texts("#table .name"))

    # These load Capstone and libpfm4.
    assert "works" in box.run(*enter, jitscope, "doctor", "--events", "--json").stdout
    box.path("root/tmp/jit.dump").write_bytes(
        jitdump.header(machine=183) + jitdump.load("f", 4096, bytes.fromhex("c0035fd6"))
    )
    assert " ret" in box.run(*enter, jitscope, "code", "jit.dump", "-d").stdout


def record(box, jitscope, *command, flags=(), **options):
    box.run(jitscope, "record", *flags, "--", *command, **options)
    return Stacks.parse(box.run(jitscope, "export", "-f", "folded").stdout)


def test_it_profiles_a_jvm_and_node_through_a_link(box, top):
    jitscope = box.path("link")
    jitscope.symlink_to(top / "bin/jitscope")
    classes = java.classes(box.toolbox, PROGRAMS / "hot_loop")
    stacks = record(box, jitscope, java.home(17) / "bin/java", "-cp", classes, "HotLoop")
    assert stacks.share("HotLoop.main", "HotLoop.churn") > 50
    stacks = record(box, jitscope, "node", box.copy("hot_loop/hot_loop.js"))
    assert stacks.share("churn (*hot_loop.js:*)") > 30


def test_it_loads_nothing_of_the_hosts_and_hands_down_nothing_of_its_own(box, top):
    script = "cat /proc/$PPID/comm /proc/$PPID/maps; env >inherited"
    env = {"LD_LIBRARY_PATH": "/usr/lib", "LOCPATH": "/nowhere"}
    name, *maps = box.run(top / "bin/jitscope", "record", "sh", "-c", script, env=env).stdout.split(
        "\n"
    )
    libraries = [line for line in maps if ".so" in line and "r-x" in line]
    assert name == "jitscope" and libraries and all(str(top) in line for line in libraries)
    inherited = box.path("inherited").read_text()
    assert "LOCPATH=/nowhere\n" in inherited and str(top) not in inherited


def test_it_asks_debuginfod_through_the_hosts_client(box, top):
    program = Path(shutil.copy(box.compile("shares.c"), box.folder))
    box.run("objcopy", "--only-keep-debug", program, "found.debug", root=True)
    box.run("strip", program, root=True)
    box.path("debuginfod-find").write_text(f"#!/bin/sh\necho {box.path('found.debug')}\n")
    box.path("debuginfod-find").chmod(0o755)
    env = {"PATH": f"{box.folder}{os.pathsep}/usr/bin", "DEBUGINFOD_URLS": "file:///nowhere"}
    assert record(box, top / "bin/jitscope", program, 100, env=env).through("sixty")


def test_a_jit_author_needs_only_the_installed_files(box, top):
    examples = top / "share/doc/jitscope/examples"
    box.run("cmake", "-S", examples, "-B", "examples")
    box.run("cmake", "--build", "examples", "--target", "smallest", "calc", "calc_plugin")
    assert box.run("examples/smallest").stdout.split()[:3] == ["(native)", "generated", "(native)"]
    calc = ["examples/calc", "--unregistered", "--seconds", 0.4, examples / "calc/sums.calc", 15]
    flags = ["--plugin", "examples/calc_plugin.so"]
    assert record(box, top / "bin/jitscope", *calc, flags=flags).through("fib*")


def test_the_manuals_program_builds_as_it_says(box, archive):
    prefix = unpack(box, archive, "private")
    page = (prefix / "share/doc/jitscope/docs/library.md").read_text()
    box.path("first.c").write_text(re.search(r"```c\n(#include.*?)```", page, re.DOTALL)[1])
    commands = re.search(r"```console\n(.*?)```", page, re.DOTALL)[1].splitlines()
    script = "\n".join(line[2:] for line in commands if line.startswith("$ "))
    output = box.run("sh", "-ec", script, env={"PREFIX": str(prefix)}).stdout.splitlines()
    assert output[:3] == [line for line in commands if not line.startswith("$ ")][:3]
