"""A program to edit, which answers each line of input with one, and the edits that tests make."""

import re
from functools import cache
from pathlib import Path

from support import java
from support.machine import ARCH, build, pick
from support.sandbox import PROGRAMS

SOURCES = PROGRAMS / "editing"
COMMENT = "^#.*|//.*" if ARCH == "aarch64" else "#.*"
MIX = (7 ^ 0x1234) * 7 + 0x5678
LONGER = (7 ^ 0x1334) * 7 + 0x5678
XOR = r"0x1234\b"
REPEATABLE = ["-Xbatch", "-XX:CompileCommand=quiet"]
TIERS = {"C1": ["-XX:TieredStopAtLevel=1"], "C2": ["-XX:-TieredCompilation"]}


def jvm(box, version=17, tier="C2", *flags, main="Edited", sources=SOURCES):
    classes = java.classes(box.toolbox, sources, 17 if version >= 17 else 8)
    options = [*REPEATABLE, *TIERS.get(tier, []), "-Xmx64m", "-XX:ReservedCodeCacheSize=16m"]
    options.append(f"-XX:CompileCommand=dontinline,{main}*::*")
    return [java.home(version) / "bin/java", "-cp", classes, *options, *flags, main]


@cache
def bitcode(toolbox, source=SOURCES / "edited.c"):
    output = toolbox.folder / f"{source.stem}.ll"
    target = f"--target={ARCH}-linux-gnu"
    build("clang", target, "-O2", "-g", "-S", "-emit-llvm", source, "-o", output)
    return output


def code_lines(text):
    """The index and the text, without its comment, of each line that holds a statement."""
    for index, line in enumerate(text.split("\n")):
        statement = re.sub(COMMENT, "", line).strip()
        if statement and not line.startswith(("    .macro", " " * 8, "    .endm")):
            yield index, statement


def line_of(text, pattern):
    """The number of the first line whose statement matches, or else whose comment does."""
    lines = text.split("\n")
    statements = list(code_lines(text))
    found = [index for index, statement in statements if re.search(pattern, statement)]
    found += [index for index, _ in statements if re.search(pattern, lines[index])]
    assert found, f"no {pattern} in\n{text}"
    return found[0] + 1


def replace(text, pattern, *new):
    """Puts lines in the place of the one that `line_of` finds; "@" stands for that one."""
    lines = text.split("\n")
    index = line_of(text, pattern) - 1
    lines[index : index + 1] = [lines[index] if line == "@" else f"    {line}" for line in new]
    return "\n".join(lines)


def register_set_by(text, pattern):
    return re.search(r"\b[a-z]+ (\w+),", text.split("\n")[line_of(text, pattern) - 1])[1]


def nops(count):
    return [f".rept {count}", "nop", ".endr"]


def mixed_with(constant):
    return (7 ^ constant) * 7 + 0x5678


def same_size(text):
    """Makes `mix` give mixed_with(0x1235)."""
    return re.sub(XOR, "0x1235", text)


def longer(text):
    """Makes `mix` give LONGER, by a loop with a label of its own."""
    it = register_set_by(text, XOR)
    if ARCH == "aarch64":
        return replace(text, XOR, "@", f"again: add {it}, {it}, #0x80", f"tbz {it}, #8, again")
    return replace(text, XOR, "@", f"again: add {it}, 0x80", f"test {it}, 0x100", "je again")


def one_more(text):
    """Adds 1 to what `mix` gives, by two changes of which either alone would ruin it."""
    if ARCH == "aarch64":
        factor, product = register_set_by(text, "^eor "), register_set_by(text, "^madd ")
        text = replace(text, "^eor ", "@", f"neg {factor}, {factor}")
        lines = [f"neg {factor}, {factor}", "@", f"add {product}, {product}, #1"]
        return replace(text, "^madd ", "nop", *lines)
    factor, product = register_set_by(text, XOR), register_set_by(text, "imul ")
    text = replace(text, XOR, "@", f"neg {factor}")
    return replace(text, "imul ", "@", f"neg {product}", f"inc {product}")


class Program:
    def __init__(self, box, command, patch=None):
        """With `patch`, the arguments of `jitscope patch`, it runs under that."""
        self.box = box
        launcher = [box.toolbox.jitscope, "patch", *patch, "--"] if patch else []
        self.process = box.start(*launcher, *command)
        self.pid = self.process.pid
        assert self.process.stdout.readline() == "ready\n", self.process.stderr.read()

    def ask(self, line="mix"):
        self.process.stdin.write(f"{line}\n")
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        assert answer, f"it died: {self.process.wait()} {self.process.stderr.read()}"
        return answer.strip()

    def mix(self):
        return int(self.ask())

    def dump(self, pattern, *options):
        return self.box.jitscope("dump", "-p", self.pid, pattern, *options).stdout

    def write(self, text, name="edit.s"):
        self.box.path(name).write_text(text)
        return name

    def patch(self, text, *options):
        """Applies a text, and returns what `patch --json` says of the function."""
        report = self.box.json("patch", self.write(text), "-p", self.pid, *options)
        return report["functions"][0] if report["functions"] else None

    def refusal(self, text):
        """Expects a refusal that leaves the process as it was, and returns it."""
        before = self.mappings(), self.mix()
        line = self.box.refusal("patch", self.write(text), "-p", self.pid)
        assert (self.mappings(), self.mix()) == before
        return line

    def mappings(self):
        """How many edits it holds."""
        return Path(f"/proc/{self.pid}/maps").read_text().count("jitscope-edit")

    def read(self, address, size):
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as memory:
            memory.seek(address)
            return memory.read(size)

    def finish(self, status=0):
        """Ends it, and returns its standard error."""
        errors = self.process.communicate(timeout=120)[1]
        assert self.process.returncode == status, errors
        return errors


CHAINS = {
    "hotspot": (lambda box: jvm(box, main="Chain"), "Chain.chain"),
    "node": (lambda box: ["node", "--no-turbo-inlining", box.copy(SOURCES / "chain.js")], "chain"),
    "llvm": (lambda box: ["lli", bitcode(box.toolbox, SOURCES / "chain.c")], "chain"),
    "native": (lambda box: [box.compile("editing/chain.c")], "chain"),
}


def start_chain(box, runtime):
    command, name = CHAINS[runtime]
    program = Program(box, command(box))
    return program, program.dump(name)


def with_steps(text, change):
    """Repeats or deletes some of the 40 steps, from the tenth on."""
    lines = text.split("\n")
    factors = [i for i, line in code_lines(text) if pick(x86_64="imul ", aarch64="mul ") in line]
    first, end = factors[10], factors[10 + abs(change)]
    steps = [line for line in lines[first:end] if not line.startswith(".L")]
    lines[first:end] = steps * 2 if change > 0 else []
    return "\n".join(lines)
