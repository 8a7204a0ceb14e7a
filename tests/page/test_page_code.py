"""The page's explorer, on recordings: source, assembly, versions and the timeline."""

import re

import pytest

from support.machine import REMARK, pick
from support.sandbox import PROGRAMS, ROOT, wait_until

HOSTILE = "</script><img src=x onerror=alert(1)><!--"


@pytest.fixture(scope="module")
def native(module_box):
    box = module_box
    source = (
        (PROGRAMS / "hot_loop" / "hot_loop.c").read_text().replace("/* hot */", f"// {HOSTILE}")
    )
    box.path("<b>.c").write_text(source)
    box.run("gcc", "-O2", "-g", "<b>.c", "-o", "hot_loop")
    # A test needs a function that only called.
    wait_until(lambda: not box.record("./hot_loop").ending("_start"))
    box.jitscope("export", "-o", "native.html")
    return box


def settled(page):
    page.wait_for("document.querySelector('#inspector-code').ariaBusy === 'false'")
    page.settle()
    return page


def select(page, path, name, fragment=""):
    page.open(path, fragment)
    page.press("3")
    page.call("fill", "#search", name)
    page.press("Enter")
    return settled(page)


def share(part, whole):
    return pytest.approx(100 * part / whole, abs=0.11)


def shares(page, pane):
    return [float(text.strip("<%") or 0) for text in page.texts(f"{pane} .share")]


def chosen(page, pane, part=".text"):
    return " ".join(page.text(f"{pane} [aria-selected=true] {part}").split())


def assert_shows(page, function):
    lines = function["instructions"]
    assert page.text("#code-facts").startswith(f"{function['samples']:,} samples")
    assert shares(page, "#assembly") == [share(i["samples"], function["samples"]) for i in lines]
    texts = [" ".join(text.split(REMARK)[0].split()) for text in page.texts("#assembly .text")]
    assert texts == [line["text"] for line in lines]


def test_a_function_opens_at_its_hottest_instruction_beside_its_source(browser, native):
    (churn,) = native.json("annotate", "churn")["functions"]
    page = select(browser, native.path("native.html"), "^churn$")
    page.press("m")
    assert_shows(settled(page), churn)
    ranked = sorted(churn["instructions"], key=lambda line: -line["samples"])
    for line in ranked[:2]:
        assert page.text("#code-status").startswith(line["address"])
        assert chosen(page, "#source", ".place") == str(line["line"])
        page.press("h")
        settled(page)
    assert [text for text in page.texts("#assembly .remark") if f"{REMARK} loop, " in text]


def test_a_line_of_source_marks_its_instructions_and_counts_what_it_inlined(browser, native):
    (churn,) = native.json("annotate", "churn")["functions"]
    page = select(browser, native.path("native.html"), "^churn$", "large=1")
    page.click("#source .row:has-text('value = mix')")
    lines = [line for line in churn["instructions"] if line["line"] in (7, 13)]
    assert len(settled(page).texts("#assembly .related")) == len(lines)
    assert float(chosen(page, "#source", ".share").strip("%")) == share(
        sum(line["samples"] for line in lines), churn["samples"]
    )


def test_the_keyboard_follows_a_jump_and_the_url_keeps_the_place(browser, native):
    path = native.path("native.html")
    page = select(browser, path, "^churn$")
    branch = pick(x86_64="jne", aarch64="b.ne")
    page.click(f"#assembly .row:has-text('{branch}')")
    page.press("s", "a", "Enter")
    assert chosen(settled(page), "#assembly", ".label") == ".L1:"
    page.press("ArrowDown")
    status = settled(page).text("#code-status")
    assert status.endswith("mix <b>.c:7 ← churn <b>.c:13")
    page.open(path, page.fragment)
    assert settled(page).text("#code-status") == status
    page.open(path, page.fragment + "0000&line=0.5")
    assert settled(page).text("#inspector-name") == "churn"


def test_a_range_on_the_timeline_recounts_the_instructions(browser, native):
    page = select(browser, native.path("native.html"), "^churn$")
    page.press("m")
    page.drag("#timeline-area", 0.3, 0.6)
    span = f"{page.state['from']}-{page.state['to']}"
    (whole,) = native.json("annotate", "churn")["functions"]
    (part,) = native.json("annotate", "churn", "--time", span)["functions"]
    assert 0 < part["samples"] < whole["samples"]
    assert_shows(settled(page), part)


def test_an_inlined_function_opens_in_its_host(browser, native):
    page = select(browser, native.path("native.html"), "^mix$")
    assert page.text("#versions button").startswith("native in churn")
    assert chosen(page, "#source", ".place") == "7"


def test_source_stays_text(browser, native):
    page = select(browser, native.path("native.html"), "^mix$")
    assert chosen(page, "#source").endswith(HOSTILE)
    assert page.texts("#source .file")[0] == "<b>.c"
    assert page.texts("#inspector img") == []


def test_what_is_missing_is_explained_and_the_rest_is_shown(browser, native, box):
    page = select(browser, native.path("native.html"), "^_start$")
    assert "no sample was taken in its own instructions" in page.text("#no-assembly")
    assert page.visible("#no-source")
    select(page, native.path("native.html"), "^main$")
    assert "churn(value" in "".join(page.texts("#source .row:has(.calls:not(:empty)) .text"))

    native.jitscope("export", "-o", "private.html", "--no-source")
    select(page, native.path("private.html"), "^churn$")
    assert "--no-source" in page.text("#source .file")
    assert not any(page.texts("#source .text"))
    assert sum(shares(page, "#source")) >= 99

    source = native.path("<b>.c")
    source.rename(box.path("<b>.c"))
    try:
        native.jitscope("export", "-o", "missing.html")
        source.write_text("\n" * 30)
        native.jitscope("export", "-o", "changed.html")
    finally:
        box.path("<b>.c").rename(source)
    for name, words in (("missing.html", "not found"), ("changed.html", "changed since")):
        select(page, native.path(name), "^churn$").press("m", "s", "Home")
        assert words in settled(page).text("#source .file")
        assert page.texts("#assembly .text")


def test_compiled_versions_are_told_apart(browser, box):
    box.record("node", "--concurrent-recompilation-delay=150", box.copy("hot_loop/hot_loop.js"))
    box.jitscope("export", "-o", "node.html")
    known = {each["address"]: each for each in box.json("annotate", "churn")["functions"][::-1]}
    page = select(browser, box.path("node.html"), "^churn ")
    assert page.text("#versions [aria-pressed=true]").startswith("optimized at ")

    shown = []
    for _ in page.texts("#versions button"):
        page.press("v")
        facts = settled(page).text("#code-facts")
        count, address = re.match(r"([\d,]+) (?:.* at (0x\w+))?", facts).groups("0x0")
        assert int(count.replace(",", "")) == known[address]["samples"]
        assert page.text("#versions [aria-pressed=true]").startswith(known[address]["tier"])
        shown.append(address)
    assert len(shown) > 1
    assert set(shown) >= {address for address, each in known.items() if each["samples"]}
    page.click("#versions button >> nth=0")
    first = settled(page).text("#code-facts")
    page.open(box.path("node.html"), page.fragment)
    assert settled(page).text("#code-facts") == first


def test_a_track_of_the_timeline_selects_its_thread(browser, box):
    box.record("sh", "-c", "for n in 30000 60000; do awk 'BEGIN { while (i++ < '$n'00); }'; done")
    box.jitscope("export", "-o", "two.html")
    browser.open(box.path("two.html"))
    for track in (0, 1):
        browser.click(f"#timeline-labels button >> nth={track}")
        tid = browser.state["threads"]
        expected = box.stacks("--thread", tid).total()
        assert browser.text("#selected").startswith(f"{expected:,} samples selected")
    browser.press("t", "ArrowDown")
    assert 0 < float(browser.state["from"]) < float(browser.state["to"])
    browser.press("Escape")
    browser.call("selectOption", "#threads", "")
    assert browser.text("#selected") == f"{box.stacks().total():,} samples"


def test_code_beyond_the_budget_says_so_and_keeps_its_lines(browser, box):
    source = (PROGRAMS / "hot_loop" / "hot_loop.c").read_text()
    nops = pick(x86_64="800000, 1, 0x90", aarch64="200000, 4, 0xd503201f")
    bulk = f'if (rounds == 1) asm(".fill {nops}"); return value;'
    box.path("big.c").write_text(source.replace("return value;", bulk))
    box.run("gcc", "-O2", "-g", "big.c", "-o", "big")
    box.record("./big")
    box.jitscope("export", "-o", "big.html")
    page = select(browser, box.path("big.html"), "^churn$", "large=1")
    assert "only the hottest code" in page.text("#no-assembly")
    total = box.stacks().through("churn").total()
    assert page.text("#code-facts").startswith(f"{total:,} samples")
    assert "/* hot */" in chosen(page, "#source")


@pytest.mark.statistical
def test_the_timeline_has_the_jits_events_and_the_assembly_its_findings(browser, box):
    box.jitscope("record", "-o", "a.html", "--", "node", box.copy(ROOT / "examples/orders.js"))
    page = select(browser, box.path("a.html"), "^total ")
    assert page.texts("#timeline-markers div span")[0] == "Compilations"
    titles = page.evaluate(
        "[...document.querySelectorAll('#timeline-markers i')].map((i) => i.title)"
    )
    assert all(re.match(r"At [\d.]+ m?s, \d+ ", title) for title in titles) and titles
    remarks = []
    for _ in page.texts("#versions button"):
        page.press("v")
        remarks += settled(page).texts("#assembly")
    assert "FINDING: megamorphic access" in " ".join(remarks)
