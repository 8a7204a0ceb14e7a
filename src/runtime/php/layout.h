/* Where PHP keeps what we read. Nothing in the process says so, so every reader checks. */
#pragma once

#include "runtime/script/interpreter.h"

#define PHP_MODULE "PHP"

struct php_layout {
    struct interpreter_layout base;
    uint64_t globals;        /* in the file */
    int32_t innermost_frame; /* in executor_globals */
    int32_t function_length, function_instructions, function_file, function_line;
};

/* NULL if the file holds no PHP. */
struct php_layout *php_layout_read(struct elf_image *file);

static inline const struct php_layout *php_layout_of(const struct interpreter *php)
{
    return (const struct php_layout *)php->layout;
}
