"""The live view, in tmux and without a terminal."""

import re
import shlex

import pytest

from support.sandbox import wait_until


class Terminal:
    def __init__(self, box, *arguments):
        self.box = box
        top = shlex.join(map(str, [box.toolbox.jitscope, "top", "--interval", 0.2, *arguments]))
        self.server = box.start("tmux", "-u", "-S", "socket", "-f", "/dev/null", "-D")
        wait_until(box.path("socket").exists)
        script = f"{top}; echo ended with $?; stty -a; read line"
        self.tmux("new-session", "-d", "-x", 110, "-y", 30, "sh", "-c", script)

    def tmux(self, *arguments):
        return self.box.run("tmux", "-u", "-S", "socket", *arguments).stdout

    def shows(self, pattern):
        def find():
            self.text = self.tmux("capture-pane", "-p")
            return re.search(pattern, self.text, re.MULTILINE)

        try:
            wait_until(find)
        except AssertionError:
            pytest.fail(f"no {pattern} in\n{self.text}")
        return find() or re.search(pattern, self.text)

    def press(self, *keys):
        self.tmux("send-keys", *keys)


def test_keys_lead_to_callers_assembly_threads_and_a_recording(box):
    process = box.start(box.compile("shares.c"), 120_000)
    terminal = Terminal(box, "-p", process.pid)
    terminal.shows(r"(?s)Where the time went.*Function\n[^\n]*burn_steps")
    terminal.press("c")
    terminal.shows(r"(?s)Callers of burn_steps.*sixty.*main")
    terminal.press("a")
    terminal.shows(r"(?s)Hot instructions of burn_steps.*\d% .*(imul|madd|mul) ")
    terminal.press("t")
    terminal.shows(rf"{process.pid} +shares$")
    terminal.tmux("resize-window", "-x", 40, "-y", 8)
    terminal.shows(r"\A(.*\n){7}Esc back")
    terminal.tmux("resize-window", "-x", 110, "-y", 30)
    terminal.press("s")
    terminal.shows("^Saved ")
    terminal.press("q")
    terminal.shows(r"(?s)ended with 0.* icanon .* echo ")
    assert process.poll() is None
    (saved,) = box.folder.glob("*.jitscope")
    assert box.stacks(saved).share("main", "sixty") > 30


@pytest.mark.breadth
def test_a_launched_script_is_shown_by_its_own_functions_and_ends_with_it(box):
    box.path("a.js").write_text("console.log('noise'); function 回す() { for (;;); } 回す()")
    terminal = Terminal(box, "node", "a.js")
    terminal.shows(r"回す \(.*a.js:1\)")
    assert "noise" not in terminal.text
    terminal.press("q")
    terminal.shows("ended with 0")


def test_without_a_terminal_it_prints_snapshots(box):
    command = ["sh", "-c", f"{box.compile('shares.c')} 900; exit 3"]
    text = box.jitscope("top", "--interval", 0.2, *command, status=3).stdout
    assert text.count("Where the time went") >= 2 and "burn_steps" in text and "\x1b" not in text
    assert not list(box.folder.iterdir())
