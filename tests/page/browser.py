"""An exported page in a headless browser, used through its mouse and keyboard."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

BOX_HEIGHT = 18


def major_version(program):
    return int(re.search(r"\d+", subprocess.check_output([program, "--version"], text=True))[0])


class Browser:
    def __init__(self, name="chromium"):
        program = shutil.which(name)
        assert program, f"{name} is not on PATH"
        if name.startswith("firefox") and major_version(program) <= 140:
            pytest.skip(
                "Playwright cannot drive this Firefox; Debian's security updates have a newer one"
            )
        self._driver = subprocess.Popen(
            ["node", Path(__file__).with_name("driver.mjs"), program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def close(self):
        self._driver.communicate(timeout=60)

    def call(self, method, *values):
        """Calls a method of Playwright's Page. An error or a request by the page fails the test."""
        print(json.dumps({"method": method, "values": values}), file=self._driver.stdin, flush=True)
        answer = json.loads(self._driver.stdout.readline())
        assert not answer["faults"], answer["faults"]
        return answer["result"]

    def evaluate(self, script):
        return self.call("evaluate", script)

    def open(self, path, fragment=""):
        self.call("goto", "about:blank")
        self.call("goto", f"{path.as_uri()}#{fragment}")
        self.wait_for(
            "!document.querySelector('#loading').innerText.startsWith('Loading')"
            " || document.querySelector('#loading').hidden"
        )
        self.settle()

    def wait_for(self, condition):
        self.evaluate(
            f"(async () => {{ for (let i = 0; !({condition}); i++) {{"
            "  if (i > 6000) throw new Error('timed out');"
            "  await new Promise((resolve) => setTimeout(resolve, 5)); } })()"
        )

    def settle(self):
        """Waits until scrolling and resizing have been drawn."""
        self.evaluate("new Promise((r) => requestAnimationFrame(() => setTimeout(r)))")

    def click(self, selector, **options):
        self.call("click", selector, options)

    def press(self, *keys):
        for key in keys:
            self.call("keyboard.press", key)

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{found}].map((element) => element.textContent)")

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def visible(self, selector):
        return self.call("isVisible", selector)

    @property
    def fragment(self):
        return urlsplit(self.evaluate("location.href")).fragment

    @property
    def state(self):
        return dict(parse_qsl(self.fragment))

    def point(self, selector, across, down):
        """A point of an element: a fraction of its width, and pixels from its top."""
        found = f"document.querySelector({json.dumps(selector)})"
        bounds = self.evaluate(f"{found}.getBoundingClientRect().toJSON()")
        return bounds["x"] + across * bounds["width"], bounds["y"] + down

    def _box_point(self, across, row):
        return self.point("#flame-canvas", across, (row + 0.5) * BOX_HEIGHT)

    def box_at(self, across, row):
        """The lines of the tooltip at a place in the flame graph."""
        self.call("mouse.move", *self._box_point(across, row))
        return self.texts("#tooltip:not([hidden]) > div")

    def click_box(self, across, row):
        self.call("mouse.click", *self._box_point(across, row))
        self.settle()

    def color_at(self, across, row):
        """Red, green, blue and opacity near the top edge of a box, clear of its label."""
        return self.evaluate(
            "(() => { const canvas = document.querySelector('#flame-canvas');"
            f"const [x, y] = [canvas.width * {across}, {row * BOX_HEIGHT + 1}];"
            "const copy = new OffscreenCanvas(1, 1).getContext('2d');"
            "copy.drawImage(canvas, -Math.round(x), -y);"
            "return [...copy.getImageData(0, 0, 1, 1).data]; })()"
        )

    def drag(self, selector, start, end):
        self.call("mouse.move", *self.point(selector, start, 10))
        self.call("mouse.down")
        self.call("mouse.move", *self.point(selector, end, 10))
        self.call("mouse.up")
