/* Numbers as people read them. Each macro's text lives as long as the enclosing block. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* "12.3%". Something is never rounded to nothing ("<0.1%"), nor nearly all to all (">99.9%"). */
#define FIGURE_SHARE(part, whole) figure_share((char[32]){0}, part, whole)
const char *figure_share(char buffer[static 32], uint64_t part, uint64_t whole);

/* "1.25 s" or "31 ms". */
#define FIGURE_SECONDS(seconds) figure_seconds((char[32]){0}, seconds)
const char *figure_seconds(char buffer[static 32], double seconds);

/* "1.25 ns" or "312 us", for the time of one call. */
#define FIGURE_BRIEF_TIME(seconds) figure_brief_time((char[32]){0}, seconds)
const char *figure_brief_time(char buffer[static 32], double seconds);

/* "1.25 GB" or "312 kB". */
#define FIGURE_BYTES(bytes) figure_bytes((char[32]){0}, bytes)
const char *figure_bytes(char buffer[static 32], double bytes);

/* "1 thread" or "1,200 threads". */
#define FIGURE_PLURAL(count, one, many) figure_plural((char[64]){0}, count, one, many)
const char *figure_plural(char buffer[static 64], uint64_t count, const char *one,
                          const char *many);
