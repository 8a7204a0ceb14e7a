"""The memory of one process, apart from that of its children."""

import re
import time
from collections.abc import Iterator
from pathlib import Path
from subprocess import DEVNULL

from support.sandbox import Sandbox


def watch_recorder(
    box: Sandbox, *arguments: object, field: str, env: dict[str, str] | None = None
) -> Iterator[float]:
    """Runs `record`, and yields a field of its /proc status, in MB, every 10 ms."""
    recorder = box.start_jitscope("record", *arguments, stdout=DEVNULL, stderr=DEVNULL, env=env)
    status = Path(f"/proc/{recorder.pid}/status")
    while recorder.poll() is None:
        if found := re.search(rf"{field}:\s*(\d+) kB", status.read_text()):
            yield int(found[1]) * 1024 / 1e6
        time.sleep(0.01)
    assert recorder.returncode == 0
