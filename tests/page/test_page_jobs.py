"""Everyday jobs on the page, in Chromium and in Firefox."""

import pytest

from page.browser import Browser
from page.test_page import STACKS, export, names
from page.test_page_code import select, settled
from support import machine


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox-esr", marks=pytest.mark.breadth)]
)
def page(request):
    if machine.EMULATED:
        pytest.skip("the virtual machine has no browser")
    browser = Browser(request.param)
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def known(module_box):
    return export(module_box, STACKS)


def focused(page):
    return page.evaluate("document.activeElement.id")


def back(page):
    page.evaluate("new Promise((done) => { onhashchange = () => done(); history.back(); })")
    return page.state


def test_a_comparison_says_what_grew_most(page, box):
    box.path("old").write_text("m;same 4000\nm;little 1000\nm;much 2000\nm;gone 3000\n")
    box.path("<new>").write_text("m;same 4000\nm;little 1400\nm;much 5000\nm;fresh 900\n")
    box.jitscope("diff", "old", "<new>", "-o", "change.html")
    page.open(box.path("change.html"))
    assert page.texts("#runs strong") == ["old", "<new>"]
    assert page.texts("#legend .tag") == ["slower", "faster", "within noise, or like the rest"]
    much, little = page.color_at(0.2, 2), page.color_at(0.86, 2)
    assert much[1] < little[1] < little[0]
    page.press("3")
    assert names(page)[:3] == ["much", "fresh", "little"] and names(page)[-1] == "gone"
    assert page.texts("#table .self")[:3] == ["+3,000", "+900", "+400"]
    page.click("#sort-self-before")
    assert page.texts("#table .self-before")[:3] == ["4,000", "3,000", "2,000"]
    page.click("#table .row >> nth=1")
    assert page.text("#inspector-shares").startswith("self 3,000 → 0, gone, faster")


def test_back_undoes_one_step(page, known):
    page.open(known)
    page.press("3")
    page.click("#table .row >> nth=0")
    first = page.state
    page.click("#table .row >> nth=1")
    second = page.state
    page.press("/", *"scan")
    assert [back(page) for _ in range(4)] == [second, first, {"view": "table"}, {}]


def test_callers_of_a_recursive_function(page, box):
    page.open(export(box, "main;f 10\nmain;f;g;f 60\nmain;f;f;leaf 30\n"))
    page.click_box(0.5, 2)
    page.press("c")
    assert page.box_at(0.5, 1)[:2] == ["f", "100% · 100 samples"]
    callers = [page.box_at(across, 2)[:2] for across in (0.3, 0.7, 0.95)]
    assert [f"{name} {amounts[:3]}" for name, amounts in callers] == ["g 60.", "f 30.", "main 10."]


def test_search_reaches_what_is_deep_or_narrow(page, box):
    deep = "main;" + "down;" * 100
    page.open(export(box, f"{deep}needle 9000\nmain;a;needle 1\nmain;a;b 99\nmain;c 90000\n"))
    page.press("/", *"needle")
    page.settle()
    assert page.evaluate("document.querySelector('#flame').scrollTop") > 1000
    visited = []
    for _ in range(3):
        page.press("Enter")
        visited.append(page.text("#flame-status").split(" · ")[1])
    assert visited == ["9,000 samples", "1 sample", "9,000 samples"]
    page.press("Enter")
    page.settle()
    assert page.box_at(0.995, 3)[0] == "needle"


def test_the_keyboard_keeps_its_place(page, known):
    page.open(known)
    page.press("3", "ArrowDown", "c")
    assert focused(page) == "flame"
    page.click("#inspector-close")
    assert focused(page) == "flame"
    page.press("3", "/", *"nothing")
    assert page.visible("#empty") and "No function matches" in page.text("#empty")


@pytest.fixture(scope="module")
def waits(module_box):
    """One thread works and sleeps by turns, among thirty that started earlier and never wake."""
    script = (
        "import threading, time\n"
        "def nap(): time.sleep(0.5)\n"
        "def work():\n"
        "    while time.thread_time() < 0.3: pass\n"
        "    nap()\n"
        "for _ in range(30): threading.Thread(target=time.sleep, args=[99], daemon=True).start()\n"
        "print(threading.Thread(target=work).start() or threading.enumerate()[-1].native_id)"
    )
    module_box.record("/usr/bin/python3", "-c", script, hz=1000, flags=["--wall"])
    module_box.worker = module_box.recorded.stdout.strip()
    module_box.jitscope("export", "-o", "wall.html")
    return module_box


def test_wall_time_follows_the_selection(page, waits):
    page.open(waits.path("wall.html"))
    assert "of wall time" in page.text("#quality")
    assert page.texts("#timeline-labels span")[0].endswith(waits.worker)
    page.click("#timeline-labels button >> nth=0")
    own = ["--thread", waits.worker]
    share = 100 * waits.stacks(*own, "--state", "running").total() / waits.stacks(*own).total()
    assert f"Only running ({share:.1f}%)" in page.texts("#measure option")

    def picture():
        return page.evaluate("document.querySelector('#timeline-canvas').toDataURL()")

    every_state = picture()
    page.call("selectOption", "#measure", "blocked")
    assert picture() != every_state
    page.call("focus", "#threads")
    page.press("3")
    assert page.state["view"] == "table"


def test_a_short_range_has_its_part_of_a_long_wait(page, waits):
    end = waits.json("info")["duration_seconds"]
    for start in (round(end - 0.3, 3), round(end - 0.233, 3)):
        span = ["--time", f"{start}-{start + 0.05:.3f}", "--thread", waits.worker]
        assert waits.stacks(*span).total() == pytest.approx(50, abs=1)
        page.open(waits.path("wall.html"), f"threads={waits.worker}&from={start}&to={start + 0.05}")
        assert page.text("#selected")[:18] in [f"{ms} ms of wall time" for ms in (49, 50, 51)]


def test_a_range_is_typed_from_left_to_right(page, waits):
    page.open(waits.path("wall.html"), "from=0.1&to=0.2")
    page.call("focus", "#range-from")
    page.press("Control+a", *"0.3", "Tab", *"0.4", "Enter")
    assert (page.state["from"], page.state["to"]) == ("0.3", "0.4")
    page.press("Escape", "t", "ArrowDown", "ArrowDown")
    assert back(page) == {"from": "0.3", "to": "0.4"}


def test_an_empty_graph_says_why(page, waits):
    page.open(waits.path("wall.html"), "view=table&search=^nap ")
    page.press("ArrowDown", "e")
    page.call("selectOption", "#measure", "blocked")
    page.open(waits.path("wall.html"), f"{page.fragment}&from=0&to=0.01")
    assert page.visible("#empty")


def test_the_inspector_explains_its_figures_and_takes_keys_when_large(page, box):
    hosts = "".join(
        f"__attribute__((noipa)) void a_function_with_a_long_name_{i}(void) {{ spin(); }}\n"
        for i in range(6)
    )
    calls = "".join(f"a_function_with_a_long_name_{i}();" for i in range(6))
    box.path("a.c").write_text(
        "static inline void spin(void) { for (volatile int i = 0; i < 1e6; i++); }\n"
        f"{hosts}int main(void) {{ for (int i = 0; i < 20; i++) {{ {calls} }} }}\n"
    )
    box.run("gcc", "-O2", "-g", "a.c")
    box.record("./a.out")
    box.jitscope("export", "-o", "out.html")
    select(page, box.path("out.html"), "^spin$")
    assert "in this copy; the listing is all of a_function" in page.text("#code-facts")
    assert page.evaluate(
        "['#versions', '#code-facts'].map((id) => document.querySelector(id))"
        ".every((e) => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight)"
    )
    assert len(page.texts("#versions button")) == 6
    page.press("m")
    assert focused(settled(page)) == "assembly"
    page.press("ArrowDown")
    assert "instruction" in page.state
    page.press("2")
    assert page.state["view"] == "inverted" and page.visible("#flame")


def test_coverage_opens_searches_sorts_and_marks(page, box):
    box.path("a.c").write_text(
        "#include <stdio.h>\n"
        '__attribute__((noipa)) void unused(int n) { while (n--) puts("<b>"); }\n'
        "__attribute__((noipa)) int whole(int n) { return n + 1; }\n"
        "int main(int n, char **words) { if (n > 5) unused(n); return !whole(n); }\n"
    )
    box.run("gcc", "-O2", "-g", "a.c")
    box.jitscope("cover", "./a.out")
    box.jitscope("export", "coverage.jitscope", "-o", "out.html")
    page.call("goto", box.path("out.html").as_uri())

    def listed():
        return page.texts("section:last-child details:not([hidden]) summary code")

    for name, mark in [("unused", "never"), ("main", "partly")]:
        page.call("fill", "#search", name)
        assert listed() == [name]
        page.click("section:last-child details:not([hidden]) summary")
        page.wait_for(f"document.querySelector('details:not([hidden]) pre .{mark}')")
    assert "one way only" in page.text("section:last-child pre .partly")
    assert not page.texts("pre b")
    page.call("fill", "#search", "")
    page.click("#missed")
    assert {"unused", "main"} <= set(listed()) and "whole" not in listed()
    page.click("section:last-child h2 button")
    assert listed() == sorted(listed(), key=str.lower)
