"""Node, with no flags from the user."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.sandbox import ROOT, Sandbox, wait_until


@pytest.fixture(
    scope="module", params=["usual", pytest.param("node", marks=pytest.mark.breadth), "node26"]
)
def node(request, optional_runtime):
    if request.param == "usual":
        return Path(shutil.which("node"))
    return optional_runtime(f"{request.param}/bin/node")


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
        is_old = int(box.run(node, "-p", "parseInt(process.versions.node)").stdout) < 22
        assert ("no line numbers" in box.recorded.stderr) == is_old


@pytest.mark.parametrize(
    "mounts",
    [
        "mount -t tmpfs -o ro none /tmp",
        "mount -t tmpfs -o nr_inodes=1 none /tmp",
        "mount -t tmpfs none /tmp; mount -t tmpfs -o noexec none $TMPDIR",
        "mount -t tmpfs none /tmp; mount -t tmpfs -o size=64k none $TMPDIR",
    ],
    ids=["read-only", "no inodes", "noexec", "nearly full"],
)
def test_node_runs_and_is_named_whatever_its_temporary_folders_refuse(box, node, mounts):
    if box.run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("user namespaces are not allowed")
    box.copy("node/family.js")
    # The test's own folders may be in the /tmp that it hides.
    script = f"""set -e; mount --bind . /mnt; cd /mnt; mkdir tmp; cp "$0" .; {mounts}
        ./jitscope record -F 2000 -- "$1" family.js"""
    arguments = ("unshare", "-rm", "sh", "-c", script, box.toolbox.jitscope, node)
    run = box.run(*arguments, env={"TMPDIR": "/mnt/tmp"})
    assert run.stdout == box.run(node, "family.js").stdout
    assert box.stacks().through("inWorker (*family.js:12)", "busy *")


def test_node_runs_where_the_name_of_its_map_is_taken(box, node):
    script = "mkdir /tmp/perf-$$.map; echo $$; exec node -p 6*7"
    run = box.jitscope("record", "--", "sh", "-c", script, env=environment(box, node), status=None)
    Path(f"/tmp/perf-{run.stdout.split()[0]}.map").rmdir()
    assert (run.returncode, run.stdout.split()[1:]) == (0, ["42"])


@pytest.mark.parametrize("way", [["./node"], ["sh", "-c", 'node "$@"', "sh"]])
def test_another_program_named_node_gets_only_its_own_arguments(box, way):
    shutil.copy("/usr/bin/printf", box.path("node"))
    box.record(*way, "[%s]", "own", env={"PATH": f"{box.folder}:/usr/bin:/bin"})
    assert box.recorded.stdout == "[own]"


def test_code_that_is_entered_in_a_loop_has_its_name_and_tier(box, node):
    box.record(node, "-e", "(function spin() { for (let i = 0; i < 3e8; i++); })()", hz=1000)
    assert box.stacks("--tier", "optimized").share("spin ([[]eval]:1)") > 90


def test_closures_with_one_name_on_one_line_stay_two_functions(box, node):
    closure = "function work() { for (let i = 0; i < 1e8; i++); }"
    box.record(node, "-e", f"for (const f of [{closure}, {closure}]) f()", hz=1000)
    assert len([f for f in box.json("report")["functions"] if f["name"].startswith("work")]) == 2


def test_a_killed_node_keeps_the_names_of_its_last_code(box, node):
    box.copy("node/family.js")
    stacks = box.record(node, "family.js", "untilKilled", status=-9).through("untilKilled *")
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


def attach_to_node(box, node, env):
    program = box.start(node, "family.js", "forEver", env=env)
    program.stdout.readline()
    words = box.jitscope("record", "-F", 8192, "-d", 0.3, "-p", program.pid).stderr
    program.kill()
    Path(f"/tmp/perf-{program.pid}.map").unlink(missing_ok=True)
    return box.stacks(), words


def test_both_cures_for_a_node_without_names_work(box, node):
    box.copy("node/family.js")
    stacks, words = attach_to_node(box, node, {})
    assert stacks.percent(stacks.whole()) > 98 and not stacks.through("forEver *")

    options = re.search(r"start it with NODE_OPTIONS='(.*?)'", words)[1]
    stacks, cured_words = attach_to_node(box, node, {"NODE_OPTIONS": options})
    assert stacks.whole().share("forEver (*family.js:25)") > 70
    assert "NODE_OPTIONS" not in cured_words

    command = re.search(r"run it directly under 'jitscope (.*?)'", words)[1].split()
    box.jitscope(*command, node, "family.js", "inChild")
    assert box.stacks().through("inChild (family.js:16)", "busy *")


def test_node_runs_on_without_flags_when_the_recorder_is_killed(box):
    script = "echo ready; read go; node -p 'process.env.NODE_OPTIONS + process.execArgv.length'"
    env = environment(box, Path(shutil.which("node")))
    recorder = box.start_jitscope("record", "--", "sh", "-c", script, env=env)
    recorder.stdout.readline()
    recorder.kill()
    wait_until(lambda: recorder.poll() is not None)
    assert recorder.communicate("go\n")[0] == "NaN\n"


@pytest.mark.parametrize("seconds", [0.003, 0.015, 0.1])
def test_a_recording_that_ends_while_node_starts_leaves_nothing(box, node, seconds):
    env = environment(box, node)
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
