"""Recordings with times, made up sample by sample so that their answers are exact."""

from support.recording import HEADER, chunk, columns, record, uleb

INFO, STRING, MODULE, FUNCTION, CODE, THREAD = 1, 2, 3, 4, 6, 13
LOCATIONS, STACKS, SAMPLES, TOTALS, END, EVENT = 14, 15, 16, 18, 19, 20
HAS_TIMES, GENERATED, JIT_KIND = 1, 1, 3
GAP = 50  # microseconds; small enough to read the same signed and unsigned
HZ = 1_000_000 // GAP


def write_timeline(path, leaves, *, weight=1, hz=HZ, counts=None):
    """One sample for each leaf, under `main`. A leaf is a name, or a name and its linkage name."""
    strings = {"": 0}

    def text(word):
        return strings.setdefault(word, len(strings))

    functions = {leaf: number for number, leaf in enumerate(dict.fromkeys(["main", *leaves]), 1)}
    rows = [record(INFO, uleb(text("program"), 0, text("perf"), 0, 0, hz, HAS_TIMES))]
    if counts:
        rows.append(record(EVENT, uleb(text("cycles"), 0, 1000, 0)))
    rows += [record(MODULE, uleb(text("JIT"), 0)), record(THREAD, uleb(1, 7, 7, 0))]
    for leaf, number in functions.items():
        name, linkage = leaf if isinstance(leaf, tuple) else (leaf, "")
        rows.append(record(FUNCTION, uleb(text(name), text(linkage), 0, 0, 1, 0)))
        rows.append(record(CODE, uleb(number, 1, 7, GENERATED, JIT_KIND, 0, number << 8, 16, 0)))
    rows.append(columns(LOCATIONS, *[(number, 4, 0, 0) for number in functions.values()]))
    rows.append(columns(STACKS, (2, 1), *[(n - 1, n) for n in range(2, len(functions) + 1)]))
    extra = (0, counts) if counts else ()
    rows.append(columns(SAMPLES, *[(GAP, 1, functions[x] + 1, weight, *extra) for x in leaves]))
    rows += [record(TOTALS, uleb(len(leaves) * GAP * 1000)), record(END)]
    words = [record(STRING, word.encode()) for word in strings if word]
    path.write_bytes(HEADER + chunk(*words, *rows))
