/* Where a profile comes from: the program, how it was sampled, and its source files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct profile_info {
    const char *command;
    const char *program;   /* its name alone; NULL or "" if not known */
    const char *directory; /* labels show script files relative to it */
    const char *engine;    /* or the format that was imported */
    const char *architecture;
    uint64_t start_date;   /* nanoseconds since 1970; 0 if not known */
    uint32_t requested_hz; /* 0 if not known */
    bool has_times;        /* samples carry their times */
    bool has_kernel_stacks;
    bool is_wall;           /* threads that did not run were sampled too */
    bool is_weighted;       /* weights make up for a rate that fell short */
    const char *focus;      /* the pattern that chose the samples */
    uint32_t user;          /* with whose rights source files are read; see base/files/user.h */
    double count_scale;     /* what the events' counts have been multiplied by, if above 1 */
    const char *weighed_by; /* NULL, or the event or stream that a filter has made the weights */
    const char *unit;       /* of those: "count", "nanoseconds" or "bytes" */
};

/* A source file as it was at the time of recording. */
struct profile_source_file {
    uint64_t size;
    uint32_t crc32;
};
