/* Where CPython keeps what we read. From 3.13 on it says so itself, in its _Py_DebugOffsets. */
#pragma once

#include "runtime/script/interpreter.h"

#define PYTHON_MODULE "CPython"

/* In bytes. -1 for what a version lacks. */
struct python_offsets {
    int32_t first_interpreter;                    /* in _PyRuntime */
    int32_t next_interpreter, first_thread;       /* in a PyInterpreterState */
    int32_t next_thread, thread_id, thread_frame; /* the last is a _PyCFrame in 3.11 and 3.12 */
    int32_t frame_caller, frame_code, frame_position, frame_owner;
    int32_t code_name, code_file, code_line, code_lines, code_bytecode;
    int32_t object_type, bytes_size, bytes_data;
    int32_t string_state, string_length, ascii_data;
};

/* What no version describes. */
struct python_fixed_offsets {
    int32_t frame_locals, type_keys;
};

struct python_layout {
    struct interpreter_layout base;
    bool is_free_threaded;
    uint64_t runtime, code_type; /* in the file */
    struct python_offsets offsets;
    struct python_fixed_offsets fixed;
};

/* NULL if the file holds no CPython 3. */
struct python_layout *python_layout_read(struct elf_image *file);

static inline const struct python_layout *python_layout_of(const struct interpreter *python)
{
    return (const struct python_layout *)python->layout;
}
