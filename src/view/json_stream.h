/* JSON that is written as it is made. A tree of values would take many times a profile's memory. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* These two are for what there are millions of: Jansson and printf() take several times as long. */
void json_write_number(FILE *stream, uint64_t number);
/* It must be valid UTF-8. */
void json_write_string(FILE *stream, const char *text);

/* Writes what an object or an array holds, without the brackets, and releases it. */
static inline void json_write_members(FILE *stream, json_t *object)
{
    json_dumpf(object, stream, JSON_COMPACT | JSON_EMBED | JSON_REAL_PRECISION(16));
    json_decref(object);
}

/* Writes `,"key":[...]`. The statement writes the element at `index`. */
#define JSON_WRITE_ARRAY(stream, key, count, index, statement) \
    do { \
        fprintf(stream, ",\"%s\":[", key); \
        for (size_t index = 0; (index) < (count); (index)++) { \
            if ((index) > 0) \
                putc_unlocked(',', stream); \
            statement; \
        } \
        fputc(']', stream); \
    } while (0)

/* Writes one element of an array, on a line of its own, and releases it. */
void json_write_element(FILE *stream, json_t *element, bool is_first);

/* These go around the elements, for an object that ends with the array `key`. It takes `head`. */
void json_write_start(FILE *stream, json_t *head, const char *key);
void json_write_end(FILE *stream);
