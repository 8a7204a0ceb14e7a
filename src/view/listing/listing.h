/*
 * One compiled version of a function as people read it: its instructions, each with its samples,
 * source, label and comment. The terminal, JSON and the page all show this one model.
 */
#pragma once

#include "profile/profile.h"
#include "view/listing/index.h"

/* In the place of an index of a line. */
#define LISTING_NONE UINT32_MAX

enum listing_kind {
    LISTING_INSTRUCTION,
    LISTING_DATA,
    LISTING_UNSEEN, /* samples at an offset whose bytes we lack; its size is 0 and its text "" */
};

/* Strings are printable and never NULL. */
struct listing_line {
    enum listing_kind kind;
    uint32_t offset, size;
    uint32_t source; /* the innermost of its inline chain; 0 if no line is known */
    uint64_t samples;
    uint64_t call_samples;   /* taken in what this instruction called */
    uint64_t kernel_samples; /* in a system call, fault or interrupt that it made or met */
    uint64_t *counts;        /* of the profile's events, there and in that kernel; may be NULL */

    const char *label;   /* ".L3" if something in the function refers to it */
    const char *heading; /* the runtime's name for this place: "verified entry" */
    const char *text;
    const char *comment; /* without the sign that starts one */

    uint64_t target_address; /* of a direct jump or call, wherever that lies; else 0 */
    uint32_t target;         /* the line that it jumps to, or LISTING_NONE */
    uint32_t loop_header;    /* the first line of the innermost loop around it, or LISTING_NONE */
    uint32_t loop_parent;    /* in a loop's header: that of the loop around it, or LISTING_NONE */
    uint32_t loop_depth;
    uint64_t loop_samples; /* in a loop's header: those of the loop and of the loops inside it */
    bool starts_block;
    bool falls_through;
};

struct listing {
    const struct profile *profile;
    uint32_t code;
    struct listing_version version;
    const struct profile_marker *invalidation; /* may be NULL */
    uint64_t samples; /* the sum over the lines, and all that were taken in the code */
    uint64_t counts[PROFILE_MAX_EVENTS]; /* the sums over the lines */
    const char *missing; /* NULL, or a clause that says why there are no instructions */
    const char *comment_sign;
    GArray *lines; /* by ascending offset */
    GStringChunk *strings;
};

struct listing *listing_create(struct listing_index *index, uint32_t code);
/* Only the sampled places and their sources, with `why` as what is missing. */
struct listing *listing_create_undecoded(struct listing_index *index, uint32_t code,
                                         const char *why);
void listing_destroy(struct listing *listing);

static inline struct listing_line *listing_line(const struct listing *listing, uint32_t index)
{
    return &g_array_index(listing->lines, struct listing_line, index);
}

/* The line that a sampled location of this code counts towards. */
uint32_t listing_line_of(const struct listing *listing, const struct profile_location *location);

/* The `size` bytes of a line that is not LISTING_UNSEEN. */
const uint8_t *listing_bytes(const struct listing *listing, const struct listing_line *line);

DEFINE_AUTO(listing, listing_destroy)
