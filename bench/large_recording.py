"""Makes up a recording of any size: JIT functions, a tree of stacks through them, and samples."""

import random
from collections.abc import Iterator
from pathlib import Path

from support.recording import HEADER, chunk, columns, record, uleb

INFO, STRING, FUNCTION, CODE, BYTES, THREAD, LOCATIONS, STACKS, SAMPLES, END = (
    1, 2, 4, 6, 7, 13, 14, 15, 16, 19,
)  # fmt: skip
ROWS_IN_A_CHUNK = 50_000
DEPTH = 12
HOT_STACKS = 1000
THREADS = 4
OPTIMIZED, ANNOUNCED, HAS_TIMES = 6, 1, 1
WORDS = ["made up", "perf", "x86_64", "worker"]
# push rbp; dec rdi; jnz back; pop rbp; ret
MACHINE_CODE = bytes.fromhex("55 48ffcf 75fb 5d c3")


def in_chunks(count: int) -> Iterator[range]:
    for first in range(0, count, ROWS_IN_A_CHUNK):
        yield range(first, min(first + ROWS_IN_A_CHUNK, count))


def head() -> bytes:
    strings = [record(STRING, word.encode()) for word in WORDS]
    threads = [record(THREAD, uleb(n + 1, 100, 100 + n, 4)) for n in range(THREADS)]
    return chunk(*strings, record(INFO, uleb(1, 0, 2, 3, 0, 8192, HAS_TIMES, 0)), *threads)


def function(index: int) -> bytes:
    row, size, address = index + 1, len(MACHINE_CODE), 0x7F0000000000 + 16 * index
    return (
        record(STRING, f"module{index // 100}.function_{index}".encode())
        + record(FUNCTION, uleb(len(WORDS) + row, 0, 0, 0, 0, 0))
        + record(CODE, uleb(row, 0, 100, ANNOUNCED, OPTIMIZED, 0, address, size, index))
        + record(BYTES, uleb(row, size) + MACHINE_CODE)
    )


def write(path: Path, functions: int, samples: int) -> None:
    """
    There is a stack for each function, or for every tenth sample if that makes more. As in a real
    run, a new stack branches off the last one, and a sample has a new stack or one of the hot few.
    """
    chance = random.Random(1)
    stacks = max(functions, samples // 10)
    callers = [0]

    def stack(index: int) -> tuple[int, int]:
        if len(callers) > DEPTH:
            del callers[chance.randrange(1, DEPTH) :]
        callers.append(2 + index)
        return callers[-1] - callers[-2], 1 + index % functions

    def sample(index: int) -> tuple[int, int, int, int]:
        newest = index * stacks // samples
        chosen = newest if chance.random() < 0.5 else chance.randrange(min(newest + 1, HOT_STACKS))
        return 30, 1 + index % THREADS, 2 + chosen, 1

    with path.open("wb") as file:
        file.write(HEADER + head())
        for part in in_chunks(functions):
            locations = columns(LOCATIONS, *((index + 1, 1, 0, 0) for index in part))
            file.write(chunk(*map(function, part), locations))
        for part in in_chunks(stacks):
            file.write(chunk(columns(STACKS, *map(stack, part))))
        for part in in_chunks(samples):
            file.write(chunk(columns(SAMPLES, *map(sample, part))))
        file.write(chunk(record(END)))
