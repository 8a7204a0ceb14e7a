#include "runtime/node/code/obstacles.h"

#include "base/remarks.h"
#include "runtime/node/script/functions.h"

enum {
    LARGEST_INLINED = 460,        /* --max-inlined-bytecode-size */
    LARGEST_OPTIMIZED = 60 << 10, /* --max-optimized-bytecode-size */
};

static uint32_t bytecode_size(const struct v8 *v8, const struct v8_piece *piece)
{
    return v8_length(v8, piece->bytecode
                             ?: v8_bytecode_of(v8, v8_field(v8, piece->shared, V8_SHARED_DATA)));
}

void v8_obstacles_note(const struct v8 *v8, const struct v8_piece *piece, struct code *code)
{
    uint32_t size = code->kind == CODE_OPTIMIZED ? bytecode_size(v8, piece) : 0;
    g_autofree char *text =
        size > LARGEST_INLINED
            ? g_strdup_printf(REMARK_CALLEE_NOT_INLINED
                              "exceeds bytecode limit (%u bytes; the limit is %d)",
                              size, LARGEST_INLINED)
            : NULL;
    if (text)
        code_add_note(code, NOTE_COMMENT, 0, 0, text);
}

void v8_obstacles_mark(const struct v8 *v8, const struct v8_piece *piece, struct code *code)
{
    uint32_t size = piece->bytecode ? bytecode_size(v8, piece) : 0;
    if (size <= LARGEST_OPTIMIZED)
        return;
    g_autofree char *why = g_strdup_printf(
        "function is too big to be optimized (%u bytes of bytecode; the limit is %d)", size,
        LARGEST_OPTIMIZED);
    runtime_mark(v8->process, &(struct runtime_marker){MARKER_HELD_BACK, v8->process->time,
                                                       .count = 1, .code = code, .detail = why});
}
