"""Builds jitdumps, record by record."""

import struct


def header(version=1, flags=0, machine=62):
    return struct.pack("<6I2Q", 0x4A695444, version, 40, machine, 0, 1234, 0, flags)


def record(kind, body, time=1):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


def load(name, address, code=b"\x90\xc3", index=0, time=1):
    fields = struct.pack("<2I4Q", 1234, 1234, address, address, len(code), index)
    return record(0, fields + name.encode() + b"\0" + code, time)


def move(index, old, new, size, time=1):
    return record(1, struct.pack("<2I5Q", 1234, 1234, new, old, new, size, index), time)


def lines(address, entries):
    """Each entry is an offset, a line and a file name in bytes."""
    body = b"".join(struct.pack("<QII", address + at, n, 0) + f + b"\0" for at, n, f in entries)
    return record(2, struct.pack("<QQ", address, len(entries)) + body)
