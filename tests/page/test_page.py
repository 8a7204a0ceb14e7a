"""The flame graph and the table, on folded stacks whose answers are known."""

import pytest

STACKS = """\
main;parse_[j];scan_[j] 40
main;parse_[j] 10
main;emit;scan_[j] 20
main;emit;emit;write_[k] 10
main;mixed_[j] 12
main;mixed 4
[truncated];[unknown] 4
"""


def export(box, stacks):
    box.path("in.folded").write_bytes(stacks if isinstance(stacks, bytes) else stacks.encode())
    box.jitscope("export", "in.folded", "-o", "out.html")
    return box.path("out.html")


@pytest.fixture(scope="module")
def known(module_box):
    return export(module_box, STACKS)


@pytest.fixture
def page(browser, known):
    browser.open(known)
    return browser


def names(page):
    return page.texts("#table .name")


def test_boxes_are_as_wide_as_their_share(page):
    assert page.box_at(0.49, 2) == ["parse", "50.0% · 50 samples · self 10.0%", "jit"]
    assert page.box_at(0.51, 2) == ["emit", "30.0% · 30 samples · self 0%", "native"]
    assert page.box_at(0.39, 3)[0] == "scan"
    assert page.box_at(0.41, 3) == []
    assert page.box_at(0.98, 1) == ["[truncated]", "4.0% · 4 samples · self 0%", "truncated"]
    assert "96.0% whole and named" in page.texts("#quality .doubt")
    assert "4.0% truncated" in page.texts("#quality .doubt")


def test_a_box_is_coloured_by_its_tiers_in_light_and_dark(page):
    def colors():
        places = [(0.3, 2), (0.6, 2), (0.75, 4), (0.98, 1), (0.98, 2)]
        return [tuple(page.color_at(*place)) for place in places]

    light = colors()
    assert page.box_at(0.9, 2)[2] == "jit 75.0%native 25.0%"
    assert [tuple(page.color_at(across, 2)) for across in (0.9, 0.836)] == light[:2]
    page.press("d")
    dark = colors()
    assert len(set(light + dark)) == 10
    assert all(sum(night) < sum(day) for day, night in zip(light, dark, strict=True))


def test_the_theme_follows_the_system(page):
    light = page.color_at(0.3, 2)
    # Listeners run in the order of their queries' creation, so the page's own has run by then.
    page.evaluate("matchMedia('(prefers-color-scheme: dark)').onchange = () => (window.told = 1)")
    page.call("emulateMedia", {"colorScheme": "dark"})
    page.wait_for("window.told")
    dark = page.color_at(0.3, 2)
    page.call("emulateMedia", {"colorScheme": "light"})
    assert sum(dark) < sum(light)


def test_zoom_is_kept_in_the_url_and_undone_by_back(page, known):
    page.click_box(0.6, 2)
    assert page.box_at(0.01, 2)[0] == page.box_at(0.99, 2)[0] == "emit"
    assert page.text("#inspector-shares") == "self 0% · total 30.0%"
    zoomed = page.fragment
    page.call("goBack")
    page.wait_for("document.querySelector('#unzoom').hidden")
    page.settle()
    assert page.box_at(0.01, 2)[0] == "parse"
    page.open(known, zoomed)
    assert page.box_at(0.01, 2)[0] == "emit"


def test_search_counts_each_sample_once_and_dims_the_rest(page):
    page.press("/", *"emit")
    assert page.text("#found") == "30.0% in 1 function"
    assert page.color_at(0.3, 2)[3] < page.color_at(0.6, 2)[3] == 255
    page.call("fill", "#search", "^(SCAN|parse)$")
    assert page.text("#found") == "70.0% in 2 functions"
    page.press("Enter", "Enter")
    assert page.text("#flame-status").startswith("scan. 20.0%")
    page.call("fill", "#search", "[unk")
    assert page.text("#found") == "4.0% in 1 function"


def test_the_inverted_graph_starts_at_self_time(page):
    page.click("#view-inverted")
    assert page.box_at(0.1, 1)[:2] == ["scan", "60.0% · 60 samples"]
    assert page.box_at(0.1, 2)[:2] == ["parse", "40.0% · 40 samples"]
    assert page.box_at(0.5, 2)[:2] == ["emit", "20.0% · 20 samples"]


def test_callers_and_callees_merge_every_call(page):
    page.click_box(0.6, 2)
    page.press("c")
    assert page.box_at(0.1, 2)[:2] == ["main", "20.0% · 20 samples"]
    page.press("e")
    assert page.box_at(0.1, 2)[:2] == ["scan", "20.0% · 20 samples · self 20.0%"]


def test_the_table_sorts_and_counts_recursion_once(page):
    page.press("3")
    assert names(page)[:3] == ["scan", "mixed", "parse"]
    page.click("#sort-total")
    assert names(page)[:4] == ["main", "scan", "parse", "emit"]
    assert page.texts("#table .total")[:4] == ["96.0%", "60.0%", "50.0%", "30.0%"]
    page.click("#sort-name")
    assert names(page) == sorted(names(page))
    page.click("#sort-name")
    page.press("/", *"^[ms]")
    assert names(page) == ["scan", "mixed", "main"]
    page.press("Enter", "ArrowDown")
    assert page.text("#inspector-name") == "mixed"


def test_the_keyboard_walks_the_graph(page):
    page.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter", "ArrowDown")
    assert page.text("#flame-status").startswith("scan. 20.0%")
    page.settle()
    assert page.box_at(0.01, 2)[0] == "emit"
    page.press("Escape", "Escape")
    page.settle()
    assert page.box_at(0.01, 2)[0] == "parse"
    page.press("?")
    assert page.visible("#help")


def test_a_senseless_url_shows_the_whole_graph(browser, known):
    browser.open(known, "view=x&zoom=99999.5&frame=a.b&function=1e9&focus=-1.5&from=3&theme=%")
    assert browser.box_at(0.3, 2)[0] == "parse"


def test_any_name_stays_text(browser, box):
    hostile = [
        "</script><script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "<lambda>",
        "<!--",
        "back\\",
        "\"quotes' &lt `${x}`",
        "__proto__",
        "名前🔥",
    ]
    lines = [name.encode() for name in hostile] + [b"bell\x07", b"bad\xff"]
    browser.open(export(box, b"".join(line + b" 1\n" for line in lines)))
    expected = [*hostile, "bell\\x07", "bad\\xff"]
    assert [browser.box_at((i + 0.5) / 10, 1)[0] for i in range(10)] == expected
    browser.press("3", "ArrowDown")
    assert names(browser) == expected
    assert browser.text("#inspector-name") == hostile[0]


def test_a_stack_of_fifty_thousand_frames_scrolls_to_its_end(browser, box):
    path = export(box, "main;" + "down;" * 50_000 + "bottom 3\nmain 1\n")
    browser.open(path)
    browser.press("/", *"bottom", "Enter")
    assert browser.text("#flame-status").startswith("bottom. 75.0%")
    assert len(browser.fragment) < 100
    browser.open(path, browser.fragment)
    assert "bottom" in [line for row in range(45) for line in browser.box_at(0.5, row)]
    browser.press("2")
    browser.settle()
    assert browser.box_at(0.5, 1)[0] == "bottom"


def test_counts_beyond_32_bits_are_exact(browser, box):
    browser.open(export(box, "big 123456789012345\nsmall 1\n"))
    assert browser.box_at(0.5, 1)[1] == "99.9% · 123,456,789,012,345 samples · self 99.9%"


def test_a_cut_page_says_so(browser, box):
    path = export(box, STACKS)
    text = path.read_text()
    path.write_text(text[: text.index('id="profile-data"') + 100])
    browser.open(path)
    assert "export it again" in browser.text("#loading")
