/*
 * What the file sink hands to the write stage. Sites, stacks and threads are numbered in the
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
    ITEM_MARKER,
    ITEM_WARNING,
};

/* It holds a reference to, or owns, whatever it points at. */
struct item {
    enum item_type type;
    pid_t pid;
    struct image *image; /* of a load, a resident, an unload, a site or a marker */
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
        struct {
            enum marker_kind kind;
            uint32_t count;
            uint64_t time, duration;
            uint32_t offset;
            bool has_offset;
        } marker;
        struct profile_sample sample; /* without its labels; its counts may be NULL */
    };
    union {
        char *text;    /* a thread's name, a marker's detail, or a warning */
        char **labels; /* of a sample */
    };
    uid_t user; /* of a load's process */
};

/* After all but the first, sites and stacks are numbered from the start again. */
enum write_batch_end {
    WRITE_BATCH_GOES_ON,
    WRITE_BATCH_ENDS_NUMBERS,
    WRITE_BATCH_ENDS_FILE, /* of a series; so are threads */
    WRITE_BATCH_ENDS_ALL,
};

struct write_batch {
    GArray *items;
    struct profile_totals totals;
    enum write_batch_end end;
};

struct write_batch *write_batch_create(void);
void write_batch_destroy(struct write_batch *batch);

static inline void write_batch_add(struct write_batch *batch, const struct item *item)
{
    g_array_append_vals(batch->items, item, 1);
}
