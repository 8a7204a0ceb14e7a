"""TypeScript and bundles show the names and lines that they were written with."""

import json

import pytest

from support.sandbox import ROOT

TSC = [ROOT / "node_modules/typescript/lib/tsc.js", "--noCheck", "--noResolve", "--outDir", "out"]
ESBUILD = ["esbuild", "--bundle", "--minify", "--outfile=out/shares.js", "--log-level=error"]
BUILDS = {
    "tsc": ["node", *TSC, "--sourceMap", "--target", "es2020", "--module", "commonjs"],
    "minified": [*ESBUILD, "--sourcemap"],
    "inline": [*ESBUILD, "--sourcemap=inline"],
    "as tsx": [*ESBUILD, "--minify=false", "--minify-whitespace", "--keep-names", "--sourcemap"],
}


def build(box, tool):
    box.copy("node/shares.ts")
    box.path("out").mkdir()
    box.run(*BUILDS[tool], "shares.ts", root=True)
    return box.path("out/shares.js.map")


def record(box, *flags):
    return box.record("node", "out/shares.js", hz=2000, flags=flags)


def assert_original(box, stacks):
    for function in ("heavyWork (shares.ts:8)", "lightWork (shares.ts:13)"):
        assert stacks.through("runJobs (shares.ts:18)", function)
    assert "source map" not in box.warnings()


@pytest.mark.parametrize("tool", BUILDS)
def test_functions_and_lines_are_the_original_ones(box, tool):
    build(box, tool)
    assert_original(box, record(box))
    listing = box.jitscope("annotate", "heavyWork").stdout
    assert "shares.ts:9" in listing and "i < 3 * job.rounds" in listing


def as_index(text):
    return json.dumps({"sections": [{"offset": {"line": 0, "column": 0}, "map": json.loads(text)}]})


def with_root(text):
    return json.dumps(json.loads(text) | {"sourceRoot": "..", "sources": ["shares.ts"]})


FORMS = {
    "byte-order mark": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "guard line": lambda text: ")]}'\n" + text,
    "index": as_index,
    "root": with_root,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_map_as_other_tools_write_it(box, form):
    path = build(box, "minified")
    path.write_bytes(FORMS[form](path.read_text()).encode())
    assert_original(box, record(box))


DAMAGE = {
    "line 1: ": lambda text: "<html>",
    'no "mappings"': lambda text: "[]",
    "damaged at character": lambda text: json.dumps(json.loads(text) | {"names": []}),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_map_costs_only_its_own_names(box, cause):
    path = build(box, "minified")
    path.write_text(DAMAGE[cause](path.read_text()))
    assert record(box).through("? (out/shares.js:1)", "? (out/shares.js:1)")
    assert "source map of" in box.warnings() and cause in box.warnings()


def test_the_user_can_have_the_generated_names(box):
    build(box, "inline")
    stacks = record(box, "--runtime-option", "node.source-maps=off")
    assert stacks.through("? (out/shares.js:1)") and not stacks.through("*shares.ts*")
