import os
from pathlib import Path

import pytest

from page.browser import Browser
from support.library import Library
from support.sandbox import TOOLS, Sandbox, Toolbox


@pytest.fixture(scope="session")
def toolbox():
    toolbox = Toolbox()
    yield toolbox
    toolbox.close()


@pytest.fixture
def box(toolbox):
    box = Sandbox(toolbox)
    yield box
    box.close()


@pytest.fixture(scope="module")
def module_box(toolbox):
    """For a recording that several tests look at."""
    box = Sandbox(toolbox)
    yield box
    box.close()


@pytest.fixture(scope="session")
def public_data():
    if "JITSCOPE_TEST_DATA" not in os.environ:
        pytest.skip("JITSCOPE_TEST_DATA is not set")
    return Path(os.environ["JITSCOPE_TEST_DATA"])


@pytest.fixture(scope="session")
def optional_runtime():
    """Gives the path of a file that `./dev runtimes` installs, or skips the test."""

    def find(relative_path):
        if not (TOOLS / relative_path).exists():
            pytest.skip(f"{relative_path} is not installed; ./dev runtimes installs it")
        return TOOLS / relative_path

    return find


@pytest.fixture(scope="session")
def library(toolbox):
    return Library(toolbox)


@pytest.fixture(scope="module")
def browser():
    browser = Browser()
    yield browser
    browser.close()
