"""Has the sanitizers log to files, so that a report counts whatever became of its process."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

SUPPRESSIONS = Path(__file__).parents[1] / "thread_sanitizer/suppressions.txt"
_folder = None


@contextmanager
def logging():
    global _folder
    with tempfile.TemporaryDirectory(prefix="jitscope-sanitizers-") as name:
        _folder = Path(name)
        _folder.chmod(0o1777)
        shutil.copyfile(SUPPRESSIONS, _folder / SUPPRESSIONS.name)
        yield
        fail_on_reports()


def environment():
    if not _folder:
        return {}
    log = f"exitcode=99:log_path={_folder}/report"
    return {
        # ASan reads these too, which leaves ASAN_OPTIONS to the tests.
        "LSAN_OPTIONS": f"{log}:handle_abort=1",
        # Beside ASan, GCC's UBSan cannot log to a file. It aborts, and ASan logs that.
        "UBSAN_OPTIONS": f"{log}:abort_on_error=1",
        "TSAN_OPTIONS": f"{log}:suppressions={_folder / SUPPRESSIONS.name}:atexit_sleep_ms=0",
    }


def fail_on_reports():
    reports = []
    for path in _folder.glob("report.*"):
        reports.append(path.read_text(errors="replace"))
        path.unlink()
    if reports:
        pytest.fail("a sanitizer reported:\n" + "\n".join(reports), pytrace=False)
