"""Presses Tab in real shells, on a terminal."""

import os
import pty
import select
import shutil

import pytest

from support import usage
from support.sandbox import ROOT

# Ctrl-T prints the line that is being edited, and empties it. The sums tell output from echo.
SHELLS = {
    "bash": (
        ["bash", "--norc", "-i"],
        "source completion.bash;"
        """ bind -x '"\\C-t": echo "{$((1+1))$READLINE_LINE}"; READLINE_LINE='""",
    ),
    "zsh": (
        ["zsh", "-f", "-i"],
        "setopt promptsubst; fpath+=($PWD); autoload compinit; compinit -u -D;"
        """ show() { print -r "{$((1+1))$BUFFER}"; BUFFER= }; zle -N show; bindkey ^T show""",
    ),
}


@pytest.fixture(scope="module", params=SHELLS)
def complete(request, module_box):
    box = module_box
    box.copy(ROOT / "packaging/completion.bash")
    shutil.copy(ROOT / "packaging/completion.zsh", box.path("_jitscope"))
    box.path("long run.jitscope").touch()
    box.path("long_folder").mkdir(exist_ok=True)
    command, setup = SHELLS[request.param]
    terminal, inside = pty.openpty()
    env = {"PATH": f"{box.toolbox.folder}:/usr/bin:/bin", "TERM": "dumb"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], inside)
    box.start(*command, env=env, start_new_session=True, **streams)
    os.close(inside)

    def read_until(mark, seen=b""):
        while mark not in seen:
            assert select.select([terminal], [], [], 20)[0], seen
            seen += os.read(terminal, 4096)
        return seen.partition(mark)

    def press_tab(line):
        os.write(terminal, f"{line}\t\x14".encode())
        return read_until(b"}", read_until(b"{2")[2])[0].decode().rstrip(" /")

    os.write(terminal, f"{setup}; PS1='ready$((1+1))'\n".encode())
    read_until(b"ready2")
    yield press_tab
    os.close(terminal)


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("anno", "annotate"),
        ("help anno", "help annotate"),
        ("record --freq", "record --frequency"),
        ("report --thr", "report --thread"),
        ("report --by mod", "report --by module"),
        ("export -f fol", "export -f folded"),
        ("export --format=fol", "export --format=folded"),
        (r"report long\ r", r"report long\ run.jitscope"),
        ("annotate --source-path long", "annotate --source-path long_folder"),
        ("record -F long_", "record -F long_"),
        ("record -q -- sha224s", "record -q -- sha224sum"),
    ],
)
def test_tab_completes(complete, typed, completed):
    assert complete(f"jitscope {typed}") == f"jitscope {completed}"


def test_every_command_and_option_is_offered(box):
    def offered(*words):
        lines = box.jitscope("__complete", *words).stdout.splitlines()
        return [line.partition(":")[0] for line in lines[1:]]

    assert offered("") == usage.commands(box)
    for command in usage.commands(box):
        for words in usage.forms(box, command):
            assert {*offered(*words, "-"), "-h"} == usage.options(box, *words)
    assert "lcov" in offered("export", "hits", "-f", "")
