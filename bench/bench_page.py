"""The page for a million samples of the TypeScript compiler: its size, and its lag in Chromium."""

import shutil
from pathlib import Path
from statistics import median
from typing import Any

from bench.measure import cost_of, show
from page.browser import Browser
from support.sandbox import ROOT

SAMPLES = 1_000_000
COMPILE = "node lib/tsc.js --allowJs --checkJs --noEmit --target es2022 --lib es2022,dom demo.js"
# From each key or click to the frame that shows its result, code included.
STOPWATCH = """
for (const type of ["keydown", "click", "pointerup"])
  addEventListener(type, ({ timeStamp }) => {
    globalThis.lag = new Promise(async (resolve) => {
      do await new Promise((next) => requestAnimationFrame(() => setTimeout(next)));
      while (document.querySelector("#inspector-code").ariaBusy === "true");
      resolve(performance.now() - timeStamp);
    });
  }, true);
"""


def record_a_million(box: Any) -> list[str]:
    """Returns the options that select just over a million samples."""
    shutil.copytree(ROOT / "node_modules/typescript/lib", box.path("lib"))
    box.copy(ROOT / "examples" / "demo.js")
    runs, samples = 1, 0
    while samples < SAMPLES:
        runs = int(1.1 * runs * SAMPLES / samples) + 1 if samples else runs
        box.jitscope("record", "-F", 20_000, "--", "sh", "-c", f"{COMPILE};" * runs + "true")
        info = box.json("info")
        samples = info["samples"]
    return ["--time", f"0-{info['duration_seconds'] * 1.03 * SAMPLES / samples}"]


def measure_lag(browser: Any, path: Path) -> dict[str, float]:
    browser.open(path)
    lags = {"opening": browser.evaluate("performance.now()")}
    browser.evaluate(STOPWATCH)
    for what, action in {
        "zooming to a frame, and its code": lambda: browser.click_box(0.3, 4),
        "selecting a range of time": lambda: browser.drag("#timeline-area", 0.1, 0.9),
        "inverting the graph": lambda: browser.press("2"),
        "selecting the hottest function": lambda: browser.press("ArrowDown"),
        "going to the next instruction": lambda: browser.press("h"),
        "showing the table": lambda: browser.press("3"),
        "sorting it by name": lambda: browser.click("#sort-name"),
        "typing a letter of a search": lambda: browser.press("1", "/", "k"),
    }.items():
        action()
        lags[what] = browser.evaluate("lag")
    return lags


def run(box: Any) -> None:
    selection = record_a_million(box)
    export = cost_of(lambda: box.jitscope("export", *selection, "-o", "page.html"))
    show("samples", box.json("info", *selection)["samples"] / 1e6, "million")
    show("export: CPU", export.cpu, "s")
    show("size of the page", box.path("page.html").stat().st_size / 1e6, "MB", at_most=10)
    browser: Any = Browser()
    try:
        rounds = [measure_lag(browser, box.path("page.html")) for _ in range(3)]
    finally:
        browser.close()
    for what in rounds[0]:
        lag = median(each[what] for each in rounds)
        show(what, lag, "ms", at_most=None if what == "opening" else 200)
