"""Node, with no flags from the user."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support.sandbox import ROOT, Sandbox, wait_until

MAP_FLAGS = "--perf-basic-prof-only-functions --interpreted-frames-native-stack"


@pytest.fixture(scope="module", params=["usual", pytest.param("newer", marks=pytest.mark.breadth)])
def node(request, optional_runtime):
    if request.param == "usual":
        return Path(shutil.which("node"))
    return optional_runtime("node/bin/node")


def environment(box, node):
    """Has this Node first in PATH, and a temporary folder that the test can look into."""
    box.run("mkdir", "-p", "tmp")
    return {
        "PATH": f"{node.parent}:/usr/bin:/bin",
        "TMPDIR": str(box.path("tmp")),
        "NODE_DISABLE_COMPILE_CACHE": "1",
    }


def maps_left(box):
    pids = {function["pid"] for function in box.json("code")["functions"]}
    return [path for pid in pids if (path := Path(f"/tmp/perf-{pid}.map")).exists()]


def record_cleanly(box, node, *command, **options):
    """Records, and sees that the output is the program's own and that nothing is left."""
    options["env"] = environment(box, node)
    plain = box.run(*command, **options)
    before = set(box.folder.rglob("*"))
    stacks = box.record(*command, flags=["-o", box.path("profile.jitscope")], **options)
    assert box.recorded.stdout == plain.stdout
    words = box.recorded.stderr.splitlines()
    assert [line for line in words if not line.startswith("jitscope")] == plain.stderr.splitlines()
    assert set(box.folder.rglob("*")) - before == {box.path("profile.jitscope")}
    assert not maps_left(box)
    return stacks


@pytest.fixture(scope="module")
def mixed(toolbox, node):
    box = Sandbox(toolbox)
    box.copy("node/mixed.js")
    yield box, record_cleanly(box, node, "node", "mixed.js")
    box.close()


@pytest.mark.arm64
def test_every_kind_of_code_is_in_one_stack(mixed):
    box, stacks = mixed
    stacks = stacks.through("repeat (mixed.js:32)")
    assert stacks.percent(stacks.through("_start", "node::Start", "Builtin:JSEntry")) > 99
    assert stacks.percent(stacks.unknown()) < 0.5
    assert stacks.share("arithmetic (mixed.js:13)") > 10
    assert stacks.share("RegExp*(a|b)[*]c*") > 10
    assert stacks.share("sorting (mixed.js:24)", "Builtin:ArrayPrototypeSort", "(anon*:25)") > 0.5
    assert stacks.share("*spin") > 10
    assert not box.json("info")["warnings"]


def test_code_has_its_tier(mixed):
    box, _ = mixed
    tiers = {(f["name"], f["tier"], f["kind"]) for f in box.json("code")["functions"]}
    assert {("arithmetic", tier, tier) for tier in ("interpreted", "optimized")} <= tiers
    assert {"baseline", "builtin", "regexp", "wasm-liftoff"} <= {tier for _, tier, _ in tiers}


def test_code_that_the_map_names_before_the_dump_is_one_version(box, node):
    # Nothing is compiled after the loop, so V8 holds it in its buffer until the end.
    box.record(node, "-e", "(function spin() { for (let i = 0; i < 1e9; i++); })()", hz=1000)
    versions = box.json("code", "spin")["functions"]
    assert any(version["kind"] == "optimized" for version in versions)
    assert len({version["address"] for version in versions}) == len(versions)


def test_builtins_have_one_name_wherever_they_run(mixed):
    _, stacks = mixed
    assert stacks.through("repeat*").share("Builtins_*") == 0


@pytest.mark.arm64
def test_optimised_code_has_lines(mixed):
    box, _ = mixed
    hottest = max(box.json("annotate", "arithmetic")["functions"], key=lambda f: f["samples"])
    instruction = max(hottest["instructions"], key=lambda i: i["samples"])
    assert (Path(instruction["file"]).name, instruction["line"]) == ("mixed.js", 15)


def test_callers_are_right_in_the_interpreter(box, node):
    box.copy("node/chain.js")
    flags = ["--no-opt", "--no-sparkplug"]
    if box.run(node, "--no-maglev", "-v", status=None).returncode == 0:
        flags.append("--no-maglev")
    stacks = box.record(node, *flags, "chain.js").through("[abc] (chain.js:*)")
    calls = [[frame[0] for frame in stack if "chain.js" in frame] for stack in stacks.elements()]
    right = sum("(mabc".startswith("".join(call)) for call in calls)
    assert right > 0.99 * len(calls) > 500


def test_the_typescript_compiler(box):
    shutil.copytree(ROOT / "node_modules/typescript/lib", box.path("lib"))
    box.copy(ROOT / "examples/demo.js")
    flags = ["--allowJs", "--checkJs", "--noEmit", "--target", "es2022", "--skipLibCheck"]
    stacks = box.record("node", "lib/tsc.js", *flags, "demo.js")
    assert stacks.percent(stacks.whole()) >= 98
    assert stacks.percent(stacks.unknown()) < 1
    assert stacks.share("executeCommandLine (lib/_tsc.js:*)") > 20


def test_workers_and_forked_children(box, node):
    box.copy("node/family.js")
    stacks = record_cleanly(box, node, node, "--no-warnings", "family.js")
    for caller in ("inWorker (family.js:12)", "inChild (family.js:16)"):
        assert stacks.whole().through(caller, "busy (family.js:6)").total() > 100


@pytest.mark.parametrize("way", ["npm", "script", "full path", "test runner"])
def test_started_by_another_program(box, node, way):
    box.copy("node/family.js")
    box.path("package.json").write_text(json.dumps({"scripts": {"go": "node family.js inChild"}}))
    box.path("a.test.js").write_text("process.argv[2] = 'inChild'; require('./family.js')")
    if way == "npm" and not shutil.which("npm"):
        pytest.skip("npm is not installed")
    command = {
        "npm": "npm --cache=/dev/null --no-update-notifier --logs-max=0 --silent run go",
        "script": "node --version; node family.js inChild; ls -I '*.jitscope*'",
        "full path": f"{node} family.js inChild",
        "test runner": "node --test a.test.js >/dev/null",
    }[way]
    stacks = record_cleanly(box, node, "sh", "-c", command)
    assert stacks.whole().through("inChild (family.js:16)", "busy *").total() > 100


@pytest.mark.parametrize("script", ['node "$0"', '"$(readlink -f "$1")" "$0" inChild'])
def test_in_an_unwritable_folder(box, node, script):
    program = box.copy("node/family.js")
    stacks = record_cleanly(box, node, "sh", "-c", script, program, node, cwd="/usr")
    if script.startswith("node"):
        assert stacks.through("inWorker *", "busy *").total() > 100
        assert "no line numbers" in box.recorded.stderr


def test_a_killed_node_keeps_the_names_of_its_last_code(box, node):
    box.copy("node/family.js")
    stacks = box.record(node, "family.js", "untilKilled", status=137).through("untilKilled *")
    assert stacks.percent(stacks.unknown()) < 1
    assert not box.json("info")["warnings"]
    assert not maps_left(box)


@pytest.mark.parametrize("options", [{}, {"NODE_OPTIONS": "--perf-prof --perf-basic-prof"}])
def test_files_that_the_user_asked_for_stay(box, node, options):
    flags = [] if options else ["--perf-prof", "--perf-basic-prof"]
    box.record(node, *flags, "-p", "process.execArgv.join(' ')", env=options)
    assert box.recorded.stdout.startswith(" ".join([*flags, "-p"]))
    (dump,) = box.folder.glob("jit-*.dump")
    assert b"BytecodeHandler:" in dump.read_bytes()
    assert list(box.folder.glob("isolate-*.log"))
    (left,) = maps_left(box)
    left.unlink()


def test_snapshots_permissions_and_mistakes_work_as_without_us(box, node):
    box.path("entry.js").write_text("globalThis.answer = 42")
    box.run(node, "--snapshot-blob", "blob", "--build-snapshot", "entry.js")
    permission = "--permission" if "--permission" in box.run(node, "-h").stdout else None
    script = f"""
        node --snapshot-blob blob -p answer
        node --no-warnings {permission or "--experimental-permission"} -p process.execArgv.length
        node --no-such-option 2>/dev/null; echo $?"""
    record_cleanly(box, node, "sh", "-c", script)
    assert box.recorded.stdout == "42\n4\n9\n"


@pytest.mark.parametrize("flags", ["", MAP_FLAGS])
def test_attaching_gives_names_or_says_how_to_get_them(box, flags):
    box.copy("node/family.js")
    program = box.start("node", *flags.split(), "family.js", "forEver")
    program.stdout.readline()
    words = box.jitscope("record", "-F", 8192, "-d", 0.3, "-p", program.pid).stderr
    stacks = box.stacks()
    assert stacks.percent(stacks.whole()) > 98
    assert (MAP_FLAGS in words) == (not flags)
    if flags:
        Path(f"/tmp/perf-{program.pid}.map").unlink()
        assert stacks.share("forEver (*family.js:25)") > 70


def test_node_runs_on_without_flags_when_the_recorder_is_killed(box):
    script = "echo ready; read go; node -p 'process.env.NODE_OPTIONS + process.execArgv.length'"
    env = environment(box, Path(shutil.which("node")))
    recorder = box.start_jitscope("record", "--", "sh", "-c", script, env=env)
    recorder.stdout.readline()
    recorder.kill()
    wait_until(lambda: recorder.poll() is not None)
    assert recorder.communicate("go\n")[0] == "NaN\n"


@pytest.mark.parametrize("seconds", [0.003, 0.015, 0.1])
def test_a_recording_that_ends_while_node_starts_leaves_nothing(box, seconds):
    env = environment(box, Path(shutil.which("node")))
    script = "setTimeout(() => console.log(process.pid), 200)"
    run = box.jitscope("record", "-d", seconds, "--", "node", "-e", script, env=env)
    assert not list(box.folder.rglob("jit-*"))
    assert not Path(f"/tmp/perf-{int(run.stdout)}.map").exists()


def test_the_user_can_refuse_every_change(box):
    box.record("sh", "-c", 'echo "$NODE_OPTIONS$PATH"', flags=["--runtime-option=node.flags=none"])
    assert box.recorded.stdout == box.run("printenv", "PATH").stdout


def test_in_namespaces_of_its_own(box):
    unshare = ["unshare", "--map-root-user", "--pid", "--fork", "--mount"]
    if box.run(*unshare, "true", status=None).returncode:
        pytest.skip("user namespaces are not allowed")
    # Out here, a map of the pid that it has in there would name everything.
    script = 'mount -t tmpfs none /tmp; echo $$ >pid; exec "$0" - inChild <family.js'
    decoy = Path("/tmp/perf-1.map")
    box.copy("node/family.js")
    with decoy.open("x") as file:
        file.write("1000 7fffffff0000 decoy\n")
    try:
        stacks = box.record(*unshare, "sh", "-c", script, os.path.realpath(shutil.which("node")))
    finally:
        decoy.unlink()
    assert box.path("pid").read_text() == "1\n"
    assert stacks.through("inChild *", "busy *").total() > 100
    assert not stacks.through("decoy")
