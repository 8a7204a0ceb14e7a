/* Where CRuby keeps what we read. Nothing in the process says so, so every reader checks. */
#pragma once

#include "runtime/script/interpreter.h"

#define RUBY_MODULE "Ruby"

/* What all versions share, in bytes. */
enum {
    RUBY_CONTEXT_STACK = 0, /* of an rb_execution_context_t, which each fiber has */
    RUBY_CONTEXT_STACK_WORDS = 8,
    RUBY_CONTEXT_FRAME = 16,
    RUBY_CONTEXT_TAG = 24,
    RUBY_CONTEXT_SIZE = 32,

    RUBY_FRAME_PC = 0,
    RUBY_FRAME_ISEQ = 16,
    RUBY_FRAME_ENVIRONMENT = 32, /* whose first word has the frame's flags */

    RUBY_ISEQ_BODY = 16,
    RUBY_BODY_LENGTH = 4, /* in words */
    RUBY_BODY_BYTECODE = 8,
    RUBY_BODY_PATH = 64,
    RUBY_BODY_LABEL = 80,
    RUBY_BODY_LINE = 88,
};

enum ruby_string_form {
    RUBY_LENGTH_IN_FLAGS,  /* of a short one */
    RUBY_LENGTH_IN_OBJECT, /* and then its bytes, or a pointer to them */
};

struct ruby_layout {
    struct interpreter_layout base;
    int32_t frame_size;
    int32_t body_lines; /* the table, its old index, its length and its new index */
    bool has_tagged_line;
    enum ruby_string_form strings;
};

/* NULL if the file holds no CRuby. */
struct ruby_layout *ruby_layout_read(struct elf_image *file);

static inline const struct ruby_layout *ruby_layout_of(const struct interpreter *ruby)
{
    return (const struct ruby_layout *)ruby->layout;
}
