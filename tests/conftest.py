import os
from pathlib import Path

import pytest

from page.browser import Browser
from support import machine
from support.library import Library
from support.sandbox import TOOLS, Sandbox, Toolbox


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """The virtual machine holds only the programs that the marked tests need."""
    report = (yield).get_result()
    error = call.excinfo and call.excinfo.value
    if (
        machine.EMULATED
        and not item.get_closest_marker("arm64")
        and isinstance(error, FileNotFoundError)
        and call.excinfo.traceback[-1].name == "_execute_child"
    ):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 0, f"the virtual machine has no {error.filename}")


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
    if machine.EMULATED:
        pytest.skip("the virtual machine has no browser")
    browser = Browser()
    yield browser
    browser.close()
