/* Reads the methods out of a stream of .NET's events, in the NetTrace format of versions 4 and 5.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    NETTRACE_MOST_KINDS = 256
};

struct nettrace_method {
    uint64_t time; /* when it was compiled; 0 in a rundown, which lists those that exist */
    uint64_t address;
    uint32_t size, flags;
    const char *type, *name, *signature;
};

/* Zeros but for the first two is a new one. */
struct nettrace_reader {
    void (*visit)(void *context, const struct nettrace_method *method);
    void *context;

    uint64_t position; /* in the stream */
    uint8_t
        kinds[NETTRACE_MOST_KINDS]; /* of event, by the stream's number for each; 0 if ignored */
    enum {
        NETTRACE_OPEN,
        NETTRACE_ENDED,
        NETTRACE_DAMAGED,
    } state;
};

/* Reads the blocks that are complete, and returns how many bytes those had. */
size_t nettrace_read(struct nettrace_reader *reader, const uint8_t *bytes, size_t size);
