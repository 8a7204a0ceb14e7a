"""The recording format, written from docs/file-format.md and not from our own reader."""

import struct
import subprocess
import zlib

HEADER = b"JITSCOPE" + struct.pack("<I", 1)


def uleb(*numbers):
    encoded = bytearray()
    for number in numbers:
        while number >= 0x80:
            encoded.append(number & 0x7F | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def record(kind, payload=b""):
    return uleb(kind, len(payload)) + payload


def columns(kind, *rows):
    packed = [uleb(*column) for column in zip(*rows, strict=True)]
    return record(kind, uleb(len(rows)) + b"".join(uleb(len(part)) + part for part in packed))


def chunk(*records):
    plain = b"".join(records)
    stored = subprocess.run(["zstd", "-c"], input=plain, capture_output=True, check=True).stdout
    sizes = struct.pack("<II", len(stored), len(plain))
    return sizes + struct.pack("<I", zlib.crc32(sizes + stored)) + stored


def chunk_starts(content):
    starts, offset = [], len(HEADER)
    while offset < len(content):
        starts.append(offset)
        offset += 12 + struct.unpack_from("<I", content, offset)[0]
    return starts
