"""Loading a large jitdump, beside sha256sum on the same file."""

from typing import Any

from bench.measure import median_cost, show
from support import jitdump


def make_dump(count: int, with_lines: bool) -> bytes:
    records = [jitdump.header()]
    for index in range(count):
        address = 0x7F0000000000 + index * 7919 % count * 256
        if with_lines:
            file = f"/app/lib/file{index // 100}.src".encode()
            entries = [(16 * n, index % 100 * 10 + n + 1, file) for n in range(4)]
            records.append(jitdump.lines(address, entries))
        code = b"\x90" * (63 + index % 128) + b"\xc3"
        records.append(jitdump.load(f"module.function_{index}", address, code, index, index + 1))
    return b"".join(records)


def measure(box: Any, count: int, with_lines: bool) -> None:
    box.path("jit.dump").write_bytes(make_dump(count, with_lines))
    assert box.json("info", "jit.dump")["generated_functions"] == count
    ours = median_cost(lambda: box.jitscope("info", "jit.dump")).cpu
    peer = median_cost(lambda: box.run("sha256sum", "jit.dump")).cpu
    what = f"{count:,} functions{' with lines' if with_lines else ''}"
    show(f"{what}: CPU for each", 1e6 * ours / count, "us")
    show(f"{what}: CPU", ours / peer, "sha256sum", at_most=5)


def run(box: Any) -> None:
    measure(box, 50_000, with_lines=False)
    measure(box, 200_000, with_lines=False)
    measure(box, 200_000, with_lines=True)
