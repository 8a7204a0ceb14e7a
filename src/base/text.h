/* Text for people, and text from outside made safe to show. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * A copy that is valid UTF-8 and does nothing to a terminal: stray bytes, control characters and
 * marks that reorder text are spelled as \xNN. Applying it twice changes nothing more.
 */
char *text_printable(const char *text, size_t length);
/* Whether text_printable() would return the same bytes. */
bool text_is_printable(const char *text, size_t length);

/* 1234567 as "1,234,567", in a buffer that lives as long as the enclosing block. */
#define TEXT_COUNT(number) text_format_count((char[32]){0}, number)
const char *text_format_count(char buffer[static 32], uint64_t number);

/* In a function that takes a printf format and "...": the text, to be freed. */
#define TEXT_FROM_ARGUMENTS(format) \
    ({ \
        va_list arguments; \
        va_start(arguments, format); \
        char *formatted = g_strdup_vprintf(format, arguments); \
        va_end(arguments); \
        formatted; \
    })

/* Up to `limit` of the names that most resemble `wanted`, quoted and joined; NULL if none does. */
char *text_near_names(const char *wanted, const char *const *names, size_t count, size_t limit);
