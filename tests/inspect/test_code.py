"""`code` on running programs, and its listings of real JIT code against objdump."""

import json
import re
import shutil

import pytest

from support import objdump
from support.machine import CALL, HOT_CONSTANT, REMARK, pick
from support.node import always_optimise
from support.sandbox import wait_until

WHOLE_ADDRESS = pick(x86_64=r"0x\w{6,}", aarch64=r"movz .*")
WAITING_NODE = "require('./hot_loop.js'); process.stdin.resume()"


def logged(box, *arguments, **options):
    box.jitscope("code", "--json", "-d", "-o", "log.json", *arguments, **options)
    return json.loads(box.path("log.json").read_text())["functions"]


@pytest.fixture(scope="module")
def hotspot_code(module_box):
    if not shutil.which("javac"):
        pytest.skip("this machine has no javac")
    source = module_box.copy("hot_loop/HotLoop.java")
    functions = logged(module_box, "--", "javac", "-J-Xbatch", source)
    return [each for each in functions if each["tier"][0] == "C"]


@pytest.fixture(scope="module")
def node_code(module_box):
    optimise = always_optimise(module_box)
    # V8's dump has the code of a program's last instants too.
    flags = ("--runtime-option", "node.flags=all", "--", "node")
    script = ("-e", "require('http2'); require('repl'); console.log({ a: [1] })")
    return [
        *logged(module_box, "--tier=baseline", *flags, "--always-sparkplug", *script),
        *logged(module_box, "--tier=optimized", "*/util*", *flags, optimise, *script),
    ]


@pytest.mark.parametrize("runtime", ["hotspot_code", "node_code"])
def test_boundaries_agree_with_objdump_on_real_jit_code(request, box, runtime):
    functions = request.getfixturevalue(runtime)
    assert sum(each["has_bytes"] for each in functions) >= 500
    assert objdump.disagreements(functions, box.path("code.bin")) == []

    # Calling everything data would agree too. On AArch64 V8's literal pools are 5% of the lines.
    lines = [line for each in functions for line in each["instructions"]]
    assert sum("data" in line for line in lines) < pick(x86_64=0.02, aarch64=0.07) * len(lines)
    for function in functions:
        code = {line["address"] for line in function["instructions"] if "data" not in line}
        jumps = [line for line in function["instructions"] if "target" in line]
        assert [line for line in jumps if line["target"] not in code or "+0x" in line["text"]] == []


def test_hotspots_classes_methods_polls_and_traps_are_named(hotspot_code):
    lines = [line for each in hotspot_code for line in each["instructions"]]
    words = {f"{line['text']} # {line.get('comment')} [{line.get('heading')}]" for line in lines}
    for expected in (
        r"^(test|ldr) .* # .*safepoint poll",
        rf"^{CALL} .*uncommon trap",
        rf"^{CALL} .*java\.lang\.String\.\w+",
        r"^(cmp|movz?) .* # .*class java\.lang\.String",
        r"\[.*verified entry",
    ):
        assert any(re.search(expected, each) for each in words), expected


@pytest.mark.parametrize("kind", ["mcjit", "orc"])
def test_llvms_functions_are_logged_as_they_ran(box, kind):
    box.run("clang", "-O2", "-g", "-S", "-emit-llvm", box.copy("hot_loop/hot_loop.c"))
    run = box.jitscope("code", "--disassemble", "--", "lli", f"--jit-kind={kind}", "hot_loop.ll")
    assert re.fullmatch(r"churned to \d+\n", run.stdout)
    assert HOT_CONSTANT in run.stderr
    assert "return (value ^ value >> 7)" in run.stderr
    for name in ("churn", "printf"):  # before relocation, these are zeros
        assert re.search(rf"({CALL} +|{WHOLE_ADDRESS} +{REMARK} )\w*{name}\b", run.stderr), (
            run.stderr
        )
    assert "not relocated" not in run.stderr


def test_the_log_grows_while_the_program_runs_and_its_status_is_passed_on(box, library):
    script = f"{' '.join(map(str, library.calc()))}; read line; echo $line; exit 7"
    process = box.start_jitscope("code", "-o", "log", "--", "sh", "-c", script, env=library.env)
    wait_until(lambda: box.path("log").exists() and " pyramids\n" in box.path("log").read_text())
    output, _ = process.communicate("its own input\n")
    assert (output.splitlines()[-1], process.returncode) == ("its own input", 7)


def test_a_running_process_is_listed_and_left_alone(box):
    box.copy("hot_loop/hot_loop.js")
    node = box.start("node", "-e", WAITING_NODE)
    assert node.stdout.readline().startswith("churned")
    functions = box.json("code", "-p", node.pid, "churn", "--disassemble")["functions"]
    newest = [each for each in functions if each["tier"] == "optimized"][-1]
    assert newest["pid"] == node.pid
    assert any(HOT_CONSTANT in line["text"] for line in newest["instructions"])

    box.jitscope("code", "-p", node.pid, "churn", "--save", "churn.bin")
    with open(f"/proc/{node.pid}/mem", "rb") as memory:
        memory.seek(int(newest["address"], 16))
        assert box.path("churn.bin").read_bytes() == memory.read(newest["size"])
    assert "did you mean 'churn'" in box.refusal("code", "-p", node.pid, "chrun")
    assert (node.communicate()[1], node.returncode) == ("", 0)


def test_a_running_jvm_needs_no_flags(box):
    box.path("Wait.java").write_text(
        "class Wait { public static void main(String[] a) throws Exception {"
        " System.out.println(); System.in.read(); } }"
    )
    java = box.start("java", "Wait.java")
    java.stdout.readline()
    functions = box.json("code", "-p", java.pid, "java.lang.String.*", "-d")["functions"]
    assert "java.lang.String.hashCode" in {
        each["name"] for each in functions if each["instructions"]
    }
    java.communicate()
    assert java.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--", "no-such-program"], 1, "no-such-program"),
        (["--"], 2, "a command must follow"),
        (["-p", "1", "--", "true"], 2, "not both"),
        (["-p", "x"], 2, "not a process id"),
        (["-p", "2147483647"], 1, "2147483647"),
        (["-o", "no/folder", "--", "touch", "ran"], 1, "no/folder"),
        (["--", "true"], 0, "no JIT announced any code"),
    ],
)
def test_what_cannot_be_listed_gets_one_line(box, arguments, status, words):
    assert words in box.refusal("code", *arguments, status=status)
    assert not box.path("ran").exists()
