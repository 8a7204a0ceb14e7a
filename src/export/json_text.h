/* JSON that is written as it is made. A tree of values would take many times a profile's memory. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* Writes the value and releases it. */
static inline void json_text_value(FILE *stream, json_t *value)
{
    json_dumpf(value, stream, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(16));
    json_decref(value);
}

/* The same for what an object or an array holds, without the brackets. */
static inline void json_text_members(FILE *stream, json_t *object)
{
    json_dumpf(object, stream, JSON_COMPACT | JSON_EMBED | JSON_REAL_PRECISION(16));
    json_decref(object);
}

/* Writes `,"key":[...]`. The statement writes the element at `index`. */
#define JSON_TEXT_ARRAY(stream, key, count, index, statement) \
    do { \
        fprintf(stream, ",\"%s\":[", key); \
        for (size_t index = 0; (index) < (count); (index)++) { \
            if ((index) > 0) \
                fputc(',', stream); \
            statement; \
        } \
        fputc(']', stream); \
    } while (0)
