import os
import re
import signal
from pathlib import Path

import pytest

from page.browser import Browser
from support import machine, sanitizers
from support.library import Library
from support.sandbox import TOOLS, Sandbox, Toolbox, WrongStatus

# The exit status when only statistical tests failed, each on an assertion. CI repeats those alone.
REPEATABLE = os.EX_TEMPFAIL
repeatable_failures = pytest.StashKey[list]()


def pytest_configure():
    """A background job would hand down the signals that it ignores, but not a handler."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def missing_program(item, call):
    """The virtual machine holds only the programs that the marked tests need."""
    if not machine.EMULATED or item.get_closest_marker("arm64"):
        return None
    error, raiser = call.excinfo.value, call.excinfo.traceback[-1].name
    if isinstance(error, FileNotFoundError):
        is_program = raiser in ("_execute_child", "build") or f"{error.filename}".startswith(
            "/usr/"
        )
        return error.filename if is_program else None
    refusal = re.search(r"cannot run '(.*?)': (command not found|No such file)", str(error))
    return refusal[1] if refusal and isinstance(error, WrongStatus) else None


def is_repeatable(item, call):
    boxes = [value for value in item.funcargs.values() if isinstance(value, Sandbox)]
    return (
        call.when == "call"
        and item.get_closest_marker("statistical")
        and call.excinfo.errisinstance(AssertionError)
        and not any(box.has_crashed() for box in boxes)
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if not report.failed or not call.excinfo:
        return
    if missing := missing_program(item, call):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 0, f"the virtual machine has no {missing}")
    elif is_repeatable(item, call):
        item.session.stash.setdefault(repeatable_failures, []).append(item.nodeid)


def pytest_sessionfinish(session, exitstatus):
    repeatable = session.stash.get(repeatable_failures, [])
    if exitstatus == pytest.ExitCode.TESTS_FAILED and len(repeatable) == session.testsfailed:
        session.exitstatus = REPEATABLE


@pytest.fixture(scope="session", autouse=True)
def sanitizer_logs():
    with sanitizers.logging():
        yield


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_logs):
    yield
    sanitizers.fail_on_reports()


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
