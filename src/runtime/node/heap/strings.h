/* V8's strings, which are Latin-1 or UTF-16, and may be made of others or lie outside the heap. */
#pragma once

#include "runtime/node/heap/objects.h"

/* -1 if the word is no string. */
int64_t v8_string_length(const struct v8 *v8, uint64_t string);

/* Characters, of `width` bytes each. */
struct v8_text {
    const uint8_t *bytes;
    size_t count, width;
};

static inline gunichar2 v8_text_at(struct v8_text text, size_t index)
{
    const uint8_t *unit = text.bytes + index * text.width;
    return text.width == 1 ? unit[0] : unit[0] | unit[1] << 8;
}

typedef void v8_text_visitor(void *context, struct v8_text piece);

/* Hands over the characters in order. False if the range is not all there. */
bool v8_string_visit(const struct v8 *v8, uint64_t string, uint32_t start, uint32_t count,
                     v8_text_visitor *visit, void *context);

/* At most `limit` characters from `start` on, in UTF-8. NULL if the word is no string. */
char *v8_string_part(const struct v8 *v8, uint64_t string, uint32_t start, uint32_t limit);

static inline char *v8_string(const struct v8 *v8, uint64_t string, uint32_t limit)
{
    return v8_string_part(v8, string, 0, limit);
}
