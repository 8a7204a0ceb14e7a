#include "runtime/node/code/regexp.h"

#include "runtime/node/heap/strings.h"

enum {
    LONGEST_PATTERN = 200,
    REGEXP_DATA = 24,
    WRAPPER_CODE = 8,
    /* Its code for strings of one byte and of two, and its bytecode, in whichever order. */
    FIRST_CODE = 40,
    LAST_CODE = 64,
    WORDS_BELOW = 8, /* from the frame pointer */
    WORDS_ABOVE = 64,
};

/* Before V8 12.9 the data was a plain array. */
static char *pattern_in(const struct v8 *v8, uint64_t data, uint64_t code)
{
    const struct v8_types *types = &v8->layout->types;
    bool is_array = types->regexp_data < 0;
    if (!v8_is(v8, data, is_array ? types->fixed_array : types->regexp_data))
        return NULL;
    for (int offset = FIRST_CODE; offset <= LAST_CODE; offset += V8_WORD) {
        uint64_t held = v8_field(v8, data, offset);
        if (v8_is(v8, held, types->code_wrapper))
            held = v8_field(v8, held, WRAPPER_CODE);
        if (held == code)
            return v8_string(v8, v8_field(v8, data, is_array ? 24 : 16), LONGEST_PATTERN);
    }
    return NULL;
}

char *v8_regexp_pattern(const struct v8 *v8, const struct v8_piece *piece,
                        const struct unwind_walk *walk)
{
    uint64_t fp = walk->registers.value[walk->arch->frame_pointer], word;
    char *pattern = NULL;
    for (int64_t i = -WORDS_BELOW; !pattern && i < WORDS_ABOVE; i++)
        if (stack_copy_read(&walk->stack, fp + i * V8_WORD, &word))
            pattern = pattern_in(v8, word, piece->object)
                          ?: pattern_in(v8, v8_field(v8, word, REGEXP_DATA), piece->object);
    return pattern;
}
