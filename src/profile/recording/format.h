/* The recording file, as docs/file-format.md describes it. Numbers here are stored: only add. */
#pragma once

#define RECORDING_MAGIC "JITSCOPE"

enum {
    RECORDING_MAGIC_SIZE = 8,
    RECORDING_VERSION = 1,
    RECORDING_MAX_DEPTH = 1 << 22,   /* frames in a stack, with the inlined ones */
    RECORDING_MAX_CHUNK = 256 << 20, /* before compression */
    RECORDING_MAX_LABELS = 16,       /* on one sample */
    RECORDING_TIME_UNIT = 1000,      /* nanoseconds, for samples */
};

enum recording_record {
    RECORD_INFO = 1,
    RECORD_STRING,
    RECORD_MODULE,
    RECORD_FUNCTION,
    RECORD_SOURCE,
    RECORD_CODE,
    RECORD_BYTES,
    RECORD_POSITIONS,
    RECORD_NOTES,
    RECORD_REFERENCES,
    RECORD_UNLOAD,
    RECORD_SOURCE_FILE,
    RECORD_THREAD,
    RECORD_LOCATIONS,
    RECORD_STACKS,
    RECORD_SAMPLES,
    RECORD_WARNING,
    RECORD_TOTALS,
    RECORD_END,
    RECORD_EVENT,
    RECORD_USER,
    RECORD_RENAMES,
    RECORD_STREAM,
    RECORD_LABEL,
    RECORD_STREAM_SAMPLES,
    RECORD_MARKER,
    RECORD_TYPE_COUNT,
};

enum recording_info_flag {
    RECORDING_HAS_TIMES = 1 << 0,
    RECORDING_HAS_KERNEL_STACKS = 1 << 1,
    RECORDING_IS_WALL = 1 << 2,
    RECORDING_IS_WEIGHTED = 1 << 3,
};

enum recording_event_flag {
    RECORDING_IS_CLOCK = 1 << 0,
};

enum recording_function_flag {
    RECORDING_IS_SCRIPT = 1 << 0,
};
