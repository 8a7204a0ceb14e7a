/*
 * What the unwind stage hands to the write stage. Sites, stacks and threads are numbered in the
 * order in which they are sent, as a recording numbers its locations, stacks and threads.
 */
#pragma once

#include "code/address_space.h"
#include "profile/profile.h"

enum item_type {
    ITEM_LOAD,
    ITEM_RESIDENT, /* code that is still there when a file of a series begins */
    ITEM_UNLOAD,
    ITEM_SITE,
    ITEM_STACK,
    ITEM_THREAD,
    ITEM_SAMPLE,
    ITEM_WARNING,
};

/* It holds a reference to, or owns, whatever it points at. */
struct item {
    enum item_type type;
    pid_t pid;
    struct image *image; /* of a load, a resident, an unload or a site */
    struct shared_ranges
        *mappings; /* with a site in generated code that is sampled for the first time */
    union {
        bool is_late;         /* a load */
        uint64_t unload_time; /* on our clock, as is a sample's time */
        struct {
            uint64_t address;
            bool guessed, is_leaf;
        } site;
        struct {
            uint32_t caller, site;
        } stack;
        struct {
            uint32_t id;
            pid_t tid;
        } thread;
        struct profile_sample sample; /* `counts` is 0, or one more than an index in the batch's */
    };
    char *text; /* a thread's name, or a warning */
    uid_t user; /* of a load's process */
};

struct write_batch {
    GArray *items;
    GArray *counts; /* of uint64_t */
    struct profile_totals totals;
    bool is_last;
    bool ends_file; /* of a series; numbers start again in the next batch */
};

struct write_batch *write_batch_create(void);
void write_batch_destroy(struct write_batch *batch);

static inline void write_batch_add(struct write_batch *batch, const struct item *item)
{
    g_array_append_vals(batch->items, item, 1);
}
