"""Runs the shell blocks of the README and docs/, on stand-ins for the reader's programs."""

import re
import shlex
import shutil
import signal

import pytest

from support import java, usage
from support.sandbox import PROGRAMS, ROOT

pytestmark = pytest.mark.breadth

DOCS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)

# These build or install, as CI and test_install.py do, or are perf at work on whole libraries.
NOT_RUN = re.compile(r"^(\./dev|sudo|cmake|cc my_jit|perf inject|perf annotate)\b.*", re.MULTILINE)

# Times shrink, names become those of our programs, and events those that every machine has.
STAND_INS = {
    "-d 10": "-d 0.2",
    "sleep 10": "sleep 0.2",
    "--delay 30": "--delay 0.01",
    "--seconds 2": "--seconds 0.2",
    "--every 60s": "--every 100ms -d 0.25",
    "-o /tmp ": "-o . ",
    "'java.util.HashMap.get*' --tier C2": "parse --tier optimized",
    "java.lang.String.*": "parse",
    "Matrix.multiply": "parse",
    "'Foo.bar' -o": "uv_now -o",
    "$EDITOR": "touch",
    "Foo::*": "sixty",
    "cycles,instructions": "task-clock,page-faults",
}


def script_of(page):
    return NOT_RUN.sub("", "".join(BLOCK.findall(page.read_text()))).strip()


@pytest.fixture(scope="module")
def workshop(module_box, library):
    """A folder with every file that the docs speak of."""
    box = module_box

    def script(name, *command):
        box.path(name).parent.mkdir(parents=True, exist_ok=True)
        box.path(name).write_text(f"#!/bin/sh\nexec {shlex.join(map(str, command))}\n")
        box.path(name).chmod(0o755)

    box.copy("docs/app.js")
    box.record("node", "app.js")
    for name in ("old", "new", "app"):
        shutil.copy(box.path("profile.jitscope"), box.path(f"{name}.jitscope"))
    classes = java.classes(box.toolbox, PROGRAMS / "docs")
    box.run(java.home(17) / "bin/jar", "cfe", "app.jar", "App", "-C", classes, ".")
    box.path("program.ll").write_text("define i32 @main() { ret i32 0 }\n")
    for name in ("app", "server"):
        script(name, box.compile("shares.c"), 100)
    script("send", "gzip", "--test")

    shutil.copytree(ROOT / "examples/calc", box.path("examples/calc"))
    shutil.copy(ROOT / "examples/calc/plugin.c", box.path("my_plugin.c"))
    box.copy(ROOT / "examples/calc/calc.h")
    script("my_jit", *library.calc("--unregistered"))
    box.path("build/examples").mkdir(parents=True)
    box.path("build/jitscope").symlink_to(box.toolbox.jitscope)
    for name in ("calc", "calc_plugin.so"):
        box.path(f"build/examples/{name}").symlink_to(library.example(name))
    return box.folder


@pytest.fixture(scope="module")
def servers(module_box, workshop):
    """Processes by the ids that the docs give them. They rest while no page needs them."""
    processes = {
        "1234": module_box.start("node", "app.js", 10**6),
        "5678": module_box.start(java.home(17) / "bin/java", "-Xmx64m", "-jar", "app.jar", "serve"),
    }
    for process in processes.values():
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
    return processes


@pytest.mark.parametrize("page", filter(script_of, DOCS), ids=lambda page: page.name)
def test_the_commands_of_a_page_run(box, library, workshop, servers, page):
    box.run("cp", "-r", *workshop.glob("[!.]*"), ".", root=True)
    box.run("chown", "-Rh", "--reference=.", ".", root=True)
    script = script_of(page)
    for shown, stand_in in STAND_INS.items():
        script = script.replace(shown, stand_in)
    env = {"PKG_CONFIG_PATH": str(library.folder / "pkgconfig"), **library.env}
    # perf would write its data into a pipe, so standard output is a file.
    start = f"exec >output; PATH={box.toolbox.folder}:{java.home(17)}/bin:$PATH:$PWD\n"
    for shown, server in servers.items():
        server.send_signal(signal.SIGCONT if shown in script else signal.SIGSTOP)
    script = re.sub("|".join(servers), lambda shown: str(servers[shown[0]].pid), script)
    box.run("bash", "-exc", start + script, env=env)


def test_examples_anywhere_name_only_options_that_exist(box):
    options = {
        command: set().union(*(usage.options(box, *words) for words in usage.forms(box, command)))
        for command in usage.commands(box)
    }
    texts = [page.read_text() for page in DOCS]
    texts += [box.jitscope(command, "--help").stdout for command in options]
    example = re.compile(rf"jitscope ({'|'.join(options)}) ([^`#|&;\n]*)")
    found = [match for text in texts for match in example.finditer(text)]
    assert len(found) > 50
    for match in found:
        own_words = re.sub(r"'.*?'|\$\(.*|(^| )-- .*", "", match[2])
        used = set(re.findall(r"(?<!\S)--?[A-Za-z][\w-]*", own_words))
        assert used <= options[match[1]], match[0]


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_readme_leads_to_every_page():
    readme = DOCS[0].read_text()
    assert not [page.name for page in DOCS[1:] if f"(docs/{page.name}" not in readme]
