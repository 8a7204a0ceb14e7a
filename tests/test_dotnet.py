""".NET, with no settings from the user."""

import json
from pathlib import Path

import pytest

ENVIRONMENT = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}


@pytest.fixture(scope="module")
def program(module_box, optional_runtime):
    """Calls the compiler itself, which takes a fraction of the time of `dotnet build`."""
    box, dotnet = module_box, optional_runtime("dotnet/lib/dotnet/dotnet")
    compiler = next(dotnet.parent.glob("sdk/*/Roslyn/bincore/csc.dll"))
    libraries = next(dotnet.parent.glob("packs/Microsoft.NETCore.App.Ref/*/ref/net*"))
    references = [f"-r:{libraries}/System.{name}.dll" for name in ("Runtime", "Console")]
    source = box.copy("dotnet/Program.cs")
    box.run(dotnet, compiler, "-optimize", "-out:app.dll", *references, source, env=ENVIRONMENT)
    framework = {"name": "Microsoft.NETCore.App", "version": libraries.parents[1].name}
    config = json.dumps({"runtimeOptions": {"framework": framework}})
    box.path("app.runtimeconfig.json").write_text(config)
    return [dotnet, box.path("app.dll")]


def test_methods_are_named_in_whole_stacks(box, program):
    box.run("mkdir", "tmp")
    stacks = box.record(*program, env={**ENVIRONMENT, "TMPDIR": str(box.path("tmp"))})
    assert box.recorded.stdout == box.run(*program, env=ENVIRONMENT).stdout
    assert stacks.percent(stacks.whole()) >= 98
    assert stacks.percent(stacks.unknown()) < 1
    spin = stacks.ending("Program::Spin")
    assert spin.whole().share("Program::Main", "Program::Heavy") == pytest.approx(75, abs=3)
    assert spin.whole().share("Program::Main", "Program::Light") == pytest.approx(25, abs=3)
    assert {"tier0", "precompiled", "optimized"} <= {
        function["tier"] for function in box.json("code")["functions"]
    }
    assert not box.json("info")["warnings"]
    assert not list(box.path("tmp").iterdir())


def test_the_users_own_settings_stand(box, program):
    env = {**ENVIRONMENT, "DOTNET_PerfMapEnabled": "3"}
    assert box.record(*program, env=env).share("Program::Main", "Program::Spin") > 50
    Path(f"/tmp/perf-{box.json('code')['functions'][0]['pid']}.map").unlink()


def test_without_a_dump_the_summary_says_what_to_set(box, program):
    stacks = box.record(*program, env=ENVIRONMENT, flags=["--runtime-option=dotnet.dump=off"])
    assert stacks.percent(stacks.whole()) >= 95
    assert "DOTNET_PerfMapEnabled=2" in box.recorded.stderr
