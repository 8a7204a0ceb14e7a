"""Node, read from outside: no flags, no files, and nothing in its environment."""

import json
import shutil
from pathlib import Path

import pytest

from support import machine
from support import node as nodes
from support.sandbox import ROOT, Sandbox, attach

HZ = 4000
statistical = pytest.mark.statistical


@pytest.fixture(scope="module", params=nodes.ALL)
def any_node(request, optional_runtime):
    return nodes.find(request.param, optional_runtime)


@pytest.fixture(scope="module", params=nodes.FEW)
def node(request, optional_runtime):
    return nodes.find(request.param, optional_runtime)


def record_cleanly(box, node, *command, **options):
    """Records, and sees that the output is the program's own and that nothing is left."""
    box.run("mkdir", "-p", "tmp")
    options["env"] = {
        "PATH": f"{node.parent}:/usr/bin:/bin",
        "TMPDIR": str(box.path("tmp")),
        "NODE_DISABLE_COMPILE_CACHE": "1",
    }
    plain = box.run(*command, **options)
    before = set(box.folder.rglob("*"))
    stacks = box.record(*command, hz=HZ, flags=["-o", box.path("profile.jitscope")], **options)
    assert box.recorded.stdout == plain.stdout
    words = box.recorded.stderr.splitlines()
    assert [line for line in words if not line.startswith("jitscope")] == plain.stderr.splitlines()
    assert set(box.folder.rglob("*")) - before == {box.path("profile.jitscope")}
    return stacks


def whole_and_named(box):
    info = box.json("info")
    return 100 * info["whole_named_stacks"] / info["samples"]


@pytest.fixture(scope="module")
def mixed(toolbox, any_node):
    box = Sandbox(toolbox)
    box.copy("node/mixed.js")
    yield box, record_cleanly(box, any_node, "node", "mixed.js")
    box.close()


@statistical
@pytest.mark.arm64
def test_every_kind_of_code_is_in_one_stack(mixed):
    box, stacks = mixed
    stacks = stacks.through("repeat (mixed.js:32)")
    assert stacks.percent(stacks.through("_start", "node::Start*", "Builtin:JSEntry")) > 99
    assert stacks.percent(stacks.unknown()) < 0.5
    assert stacks.share("arithmetic (mixed.js:13)") > 10
    assert stacks.share("RegExp:(a|b)[*]c\\d") > 10
    assert stacks.share("sorting (mixed.js:24)", "Builtin:ArrayPrototypeSort", "(anon*:25)") > 0.5
    assert stacks.share("spin") > 10
    assert not box.json("info")["warnings"]


def test_builtins_have_one_name_wherever_they_run(mixed):
    _, stacks = mixed
    assert stacks.through("repeat*").share("Builtins_*") == 0


@pytest.mark.parametrize("way", ["launched", "attached"])
@statistical
def test_inlined_functions_have_their_shares(box, any_node, way):
    command = [any_node, box.copy("node/inlined.js"), 600]
    if way == "launched":
        box.record(*command, hz=HZ)
    else:
        program = box.start(*command)
        assert program.stdout.readline() == "ready\n"
        assert attach(box, program, "-F", HZ).wait() == 0
    stacks = box.stacks().through("measured (inlined.js:25)")
    assert stacks.share("outer (inlined.js:14)", "hotA (inlined.js:4)") == pytest.approx(75, abs=3)
    assert stacks.share("outer (inlined.js:14)", "hotB (inlined.js:9)") == pytest.approx(25, abs=3)
    (hot,) = [each for each in box.json("report")["functions"] if each["name"].startswith("hotA")]
    assert hot["self_inlined"] > hot["self"] / 2


TIERS = {
    "interpreted": ["--no-opt", "--no-maglev", "--no-sparkplug"],
    "baseline": ["--no-opt", "--no-maglev", "--always-sparkplug"],
    "maglev": ["--maglev", "--no-turbofan"],
    "optimized": ["--no-maglev"],
}
LINES = """// Only the loop takes time.
function work(rounds) {
  let sum = 0;

  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1009;

  return sum;
}
const end = process.cpuUsage().user + 100000;
while (process.cpuUsage().user < end) work(20000);
"""


@pytest.mark.arm64
@pytest.mark.parametrize("tier", TIERS)
@statistical
def test_each_tier_has_lines(box, any_node, tier):
    major = int(box.run(any_node, "-p", "parseInt(process.versions.node)").stdout)
    if tier == "maglev" and major < 24:
        pytest.skip("Node has had Maglev since 24")
    box.path("lines.js").write_text(LINES)
    box.record(any_node, *nodes.flags_it_knows(box, any_node, *TIERS[tier]), "lines.js", hz=HZ)
    versions = box.json("code", "work")["functions"]
    assert tier in {version["tier"] for version in versions}
    rows = box.json("report", "--by", "line")["lines"]
    own = {row["line"]: row["total"] for row in rows if row["name"].startswith("work ")}
    assert own[5] > 0.9 * sum(own.values()) > 30


@pytest.mark.parametrize("newline", ["\r\n", "\r", "\u2028"], ids=ascii)
def test_lines_are_counted_as_v8_does(box, newline):
    name = "caf\u00e9\U0001d465"
    body = "console.log(/:(\\d+):/.exec(Error().stack)[1]); for (let i = 0; i < 2e8; i++);"
    script = f"\ufeff// \u00e9{newline * 3}const {name} = () => {{ {body} }}; {name}()"
    box.path("odd.js").write_bytes(script.encode())
    stacks, line = nodes.record_briefly(box, "node", "odd.js", hz=HZ)
    assert stacks.through(f"{name} (odd.js:{int(line)})")


@statistical
def test_callers_are_right_in_the_interpreter(box, any_node):
    flags = nodes.flags_it_knows(box, any_node, *TIERS["interpreted"])
    stacks = box.record(any_node, *flags, box.copy("node/chain.js")).through("[abc] (chain.js:*)")
    calls = [[frame[0] for frame in stack if "chain.js" in frame] for stack in stacks.elements()]
    right = sum("(mabc".startswith("".join(call)) for call in calls)
    assert right > 0.99 * len(calls) > 500


@statistical
def test_webassembly_that_calls_javascript(box, any_node):
    stacks = box.record(any_node, box.copy("node/imports.js"), hz=HZ).through("measured *")
    assert stacks.share("f[0-9]*", "work (imports.js:22)") > 50
    assert stacks.percent(stacks.unknown()) < 5
    assert len({frame for stack in stacks for frame in stack if frame[1:].isdigit()}) > 80


def test_a_script_that_is_read_during_a_scavenge_has_its_lines(box, node):
    stacks = box.record(node, box.copy("node/large.js"), hz=HZ)
    large = {frame for stack in stacks for frame in stack if frame.startswith("large")}
    assert len(large) > 50 and all(frame.endswith(".js:30001)") for frame in large)


@statistical
def test_the_typescript_compiler(box, node):
    shutil.copytree(ROOT / "node_modules/typescript/lib", box.path("lib"))
    box.copy(ROOT / "examples/demo.js")
    flags = ["--allowJs", "--checkJs", "--noEmit", "--target", "es2022", "--skipLibCheck"]
    stacks = box.record(node, "lib/tsc.js", *flags, "demo.js", hz=1000)
    assert stacks.percent(stacks.whole()) >= 98
    assert stacks.percent(stacks.unknown()) < 1
    assert stacks.share("executeCommandLine (lib/_tsc.js:*)") > 20


@statistical
def test_a_server_that_was_started_without_us(box, node):
    server = box.start(node, box.copy("node/server.js"))
    port = int(server.stdout.readline())
    recorder = attach(box, server, "-F", HZ)
    box.run(node, "server.js", port, 1000)
    recorder.terminate()
    assert recorder.wait() == 0
    assert whole_and_named(box) >= 99
    assert box.stacks().share("parserOnIncoming (node:_http_server:*)", "render (server.js:5)") > 10
    assert server.communicate() == ("", "") and server.returncode == 0


@pytest.mark.brief
def test_workers_have_their_names_and_forked_children_are_followed(box, any_node):
    box.copy("node/family.js")
    stacks = record_cleanly(box, any_node, any_node, "--no-warnings", "family.js")
    assert stacks.whole().through("inChild (family.js:16)", "busy (family.js:6)").total() > 50
    worker = box.stacks("--thread", "a worker with a long name")
    assert worker.whole().through("inWorker (family.js:12)", "busy (family.js:6)").total() > 50


@pytest.mark.parametrize("way", ["npm", "no environment", "test runner"])
@pytest.mark.brief
def test_started_by_another_program(box, node, way):
    box.copy("node/family.js")
    box.path("package.json").write_text(json.dumps({"scripts": {"go": "node family.js inChild"}}))
    box.path("a.test.js").write_text("process.argv[2] = 'inChild'; require('./family.js')")
    if way == "npm" and not shutil.which("npm"):
        pytest.skip("npm is not installed")
    command = {
        "npm": "npm --cache=/dev/null --no-update-notifier --logs-max=0 --silent run go",
        "no environment": f"env -i {node} family.js inChild",
        "test runner": "node --test a.test.js >/dev/null",
    }[way]
    stacks = record_cleanly(box, node, "sh", "-c", command)
    assert stacks.whole().through("inChild (family.js:16)", "busy *").total() > 50


def test_the_environment_is_the_users_own(box):
    script = "JSON.stringify([process.env, process.execArgv, fs.readdirSync(os.tmpdir())])"
    box.path("tool").write_text("#!/usr/bin/env node\nconsole.log(JSON.stringify(process.env))")
    box.path("tool").chmod(0o755)
    for command in (["node", "-p", script], ["./tool"]):
        box.path("profile.jitscope").unlink(missing_ok=True)
        record_cleanly(box, Path(shutil.which("node")), *command)


def test_byte_code_that_a_program_ships_is_accepted_and_named(box, node):
    source = "(function shipped() { for (let i = 0; i < 2e8; i++); })()"
    make = "fs.writeFileSync('code', new vm.Script(process.argv[1]).createCachedData())"
    box.run(node, "-e", make, source)
    run = f"""const cachedData = fs.readFileSync("code");
        const script = new vm.Script(" ".repeat({len(source)}), {{ cachedData }});
        console.log(script.cachedDataRejected);
        script.runInThisContext();"""
    stacks, is_rejected = nodes.record_briefly(box, node, "-e", run, hz=HZ)
    assert stacks.through("shipped *") and is_rejected == "false\n"


@pytest.mark.brief
@machine.needs("base-files")
def test_where_nothing_can_be_written(box):
    if box.run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("user namespaces are not allowed")
    box.copy("node/family.js")
    # The test's own folders may be in the /tmp that it hides.
    script = """set -e; mount --bind . /mnt; mount -t tmpfs -o ro none /tmp; cd /usr
        exec node /mnt/family.js"""
    stacks = box.record("unshare", "-rm", "--pid", "--fork", "sh", "-c", script, hz=HZ)
    assert box.recorded.stdout == box.run("node", "family.js").stdout
    assert stacks.through("inWorker (*family.js:12)", "busy *")


@pytest.mark.arm64
@statistical
def test_the_ptrace_engine_names_it_too(box):
    flags = ("--engine", "ptrace")
    stacks = box.record("node", box.copy("node/family.js"), "inChild", hz=2000, flags=flags)
    assert stacks.through("inChild *").share("Builtin:JSEntry", "busy (family.js:6)") > 50


@statistical
def test_code_that_is_entered_in_a_loop_has_its_name_and_tier(box, node):
    box.record(node, "-e", "(function spin() { for (let i = 0; i < 3e8; i++); })()", hz=1000)
    assert box.stacks("--tier", "optimized").share("spin ([[]eval]:1)") > 90


def test_closures_with_one_name_on_one_line_stay_two_functions(box):
    closure = "function work() { for (let i = 0; i < 2e8; i++); }"
    nodes.record_briefly(box, "node", "-e", f"for (const f of [{closure}, {closure}]) f()", hz=1000)
    assert len([f for f in box.json("report")["functions"] if f["name"].startswith("work")]) == 2


@statistical
def test_a_killed_node_keeps_the_names_of_its_last_code(box, node):
    box.copy("node/family.js")
    stacks = box.record(node, "family.js", "untilKilled", status=-9).through("untilKilled *")
    assert stacks.percent(stacks.unknown()) < 1
    assert not box.json("info")["warnings"]


@pytest.mark.arm64
def test_stack_and_code_read_a_process_that_was_started_without_us(box, any_node):
    waiting = "(function waiting() { console.log('ready'); fs.readSync(0, Buffer.alloc(1)); })()"
    script = f"require('./mixed.js'); {waiting}"
    box.copy("node/mixed.js")
    program = box.start(any_node, "-e", script)
    assert "ready\n" in program.stdout
    code = {
        (each["name"], each["tier"]) for each in box.json("code", "-p", program.pid)["functions"]
    }
    assert {("arithmetic", "optimized"), ("spin", "wasm-turbofan"), ("RegExp", "regexp")} <= code
    assert ("Builtin:ArrayPrototypeSort", "builtin") in code
    assert "baseline" in {tier for _, tier in code}
    names = [frame["name"] for frame in box.json("stack", program.pid)["threads"][0]["frames"]]
    assert names[names.index("readSync") + 1] == "waiting"
    assert program.communicate("\n") == ("", "") and program.returncode == 0


def test_flags_of_the_users_own_change_no_name(box, node):
    flags = ["--perf-prof", "--interpreted-frames-native-stack", "--no-opt", "--no-sparkplug"]
    stacks, _ = nodes.record_briefly(
        box, node, *flags, box.copy("node/family.js"), "inChild", hz=HZ
    )
    assert stacks.through("inChild (family.js:16)", "busy (family.js:6)").total() > 50
    assert len(box.json("code", "inChild")["functions"]) == 1
    assert list(box.folder.glob("jit-*.dump"))
