"""The Debian package and `cmake --install`, used by a plain user far from the checkout."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import java, machine, usage
from support.sandbox import BUILD, PROGRAMS, ROOT, SANITIZED, public_folder
from support.stacks import Stacks

pytestmark = pytest.mark.skipif(SANITIZED or machine.EMULATED, reason="this build is not shipped")

HEADINGS = ["OPTIONS", "ON COVERAGE"]


def run(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


@pytest.fixture(scope="module")
def scratch():
    folder = public_folder()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def deb(scratch):
    run("cpack", "-B", scratch / "cpack", cwd=BUILD)
    (path,) = scratch.glob("cpack/*.deb")
    return path


@pytest.fixture(scope="module")
def package(deb, scratch):
    run("dpkg-deb", "--extract", deb, scratch / "package")
    return scratch / "package/usr"


def install(build, scratch, name):
    run("cmake", "--install", build, "--prefix", scratch / "before moving")
    return (scratch / "before moving").rename(scratch / name)


@pytest.fixture(scope="module")
def moved(scratch):
    return install(BUILD, scratch, "moved prefix")


@pytest.fixture(scope="module")
def cloned(scratch):
    if "JITSCOPE_TEST_CLONE" not in os.environ:
        pytest.skip("JITSCOPE_TEST_CLONE is not set")
    clone = scratch / "clone"
    run("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
    # What can go wrong is a missing file or a path that is kept, and the optimiser affects neither.
    run("cmake", "-S", clone, "-B", clone / "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None")
    run("cmake", "--build", clone / "build")
    prefix = install(clone / "build", scratch, "from-clone")
    shutil.rmtree(clone)
    return prefix


@pytest.fixture(params=["package", "moved", "cloned"])
def prefix(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("prefix", ["package", "cloned"], indirect=True)
def test_it_profiles_java_and_shows_the_page(box, prefix, browser):
    jitscope = prefix / "bin/jitscope"
    classes = java.classes(box.toolbox, PROGRAMS / "hot_loop")
    box.run(jitscope, "record", "--", java.home(17) / "bin/java", "-cp", classes, "HotLoop")
    stacks = Stacks.parse(box.run(jitscope, "export", "-f", "folded").stdout)
    assert stacks.share("HotLoop.main", "HotLoop.churn") > 50

    box.run(jitscope, "export", "-o", "flames.html")
    browser.open(box.path("flames.html"))
    browser.press("3")
    assert "HotLoop.churn" in browser.texts("#table .name")


def test_it_instruments_a_binary(box, prefix):
    jitscope = prefix / "bin/jitscope"
    box.run(jitscope, "instrument", "--counts", box.compile("shares.c"), "-o", "covered")
    box.run("./covered", 20)
    (module,) = json.loads(box.run(jitscope, "report", "--json").stdout)["modules"]
    entries = {function["name"]: function["entries"] for function in module["functions"]}
    assert entries["main"] == 1
    assert entries["sixty"] == entries["ten"] > 0


def test_a_program_builds_against_its_library(box, prefix):
    source = "#include <jitscope/jit.h>\nint main(void) { jitscope_region_begin(); }\n"
    box.path("client.c").write_text(source)
    (description,) = prefix.glob("**/jitscope.pc")
    env = {"PKG_CONFIG_PATH": str(description.parent)}
    flags = box.run("pkg-config", "--cflags", "--libs", "jitscope", env=env).stdout
    box.run("sh", "-c", f"cc client.c {flags}")
    box.run("./a.out", env={"LD_LIBRARY_PATH": str(description.parents[1])})


def test_the_package_holds_all_that_an_installation_does(package, moved):
    def files(prefix):
        return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}

    packed = {name.removesuffix(".gz") for name in files(package)}
    assert files(moved) - packed == {"share/zsh/site-functions/_jitscope"}
    assert "share/zsh/vendor-completions/_jitscope" in packed
    assert "share/bash-completion/completions/jitscope" in packed


def test_the_package_depends_on_the_libraries_that_it_needs(deb, package):
    depends = re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "--field", deb, "Depends"))
    assert {"binutils", "libdw1", "libglib2.0-0", "libzydis4.0"} <= set(depends)
    assert not re.search("RPATH|RUNPATH", run("readelf", "-d", package / "bin/jitscope"))


def test_nothing_in_the_package_leads_back_to_the_checkout(package):
    # An assertion names its source file, and the archive keeps its debug information.
    mention = re.compile(re.escape(bytes(ROOT)) + rb"(?![\w/]*\.[ch]\0)[ -~]*")
    for path in package.rglob("*"):
        if path.is_file() and path.suffix != ".a":
            assert not mention.findall(path.read_bytes()), path


def test_each_command_has_a_page_with_a_description_and_all_its_options(box, package):
    def page(name):
        env = {"MANPATH": str(package / "share/man"), "MANWIDTH": "200"}
        shown = box.run("man", "--warnings", name, env=env)
        assert shown.stderr == ""
        return shown.stdout

    main_page = page("jitscope")
    for command in usage.commands(box):
        assert f"jitscope-{command}(1)" in main_page
        text = page(f"jitscope-{command}")
        assert re.search(r"^DESCRIPTION\n +\S", text, re.MULTILINE), f"write man/{command}.scd"
        for words, heading in zip(usage.forms(box, command), HEADINGS, strict=False):
            section = re.search(rf"^{heading}\n(.*?)^\S", text, re.MULTILINE | re.DOTALL)[1]
            assert usage.options(box, *words) == usage.listed_options(section)
        for name in re.findall(r"docs/[\w-]+\.md", text):
            assert Path(package, "share/doc/jitscope", name).exists()
