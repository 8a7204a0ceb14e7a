/*
 * The heap of one isolate: the main thread's, or a worker's.
 *
 * We read it some time after each sample. Only a full collection moves or frees code, bytecode and
 * what describes them, so the count of those says what a reading proves. An epoch is the time
 * between two of them (even), or the pause of one (odd).
 */
#pragma once

#include "base/containers/id_table.h"
#include "runtime/node/heap/objects.h"

#define V8_EPOCH_UNKNOWN UINT32_MAX

/* The epoch of a moment is one of these, or lies between. */
struct v8_epochs {
    uint32_t earliest, latest;
    uint32_t collections; /* of any kind, that had surely ended by then */
};

struct v8_heap {
    const struct v8 *v8;
    uint64_t address, isolate;
    uint32_t epoch;       /* when last polled */
    uint32_t collections; /* of any kind, that had begun by then */
    uint64_t read_at;     /* the time of that */
    bool has_ended;
    uint64_t ended_by; /* the time at which we noticed that */

    /* 0 until v8_heap_find_roots() has found them. */
    uint64_t script_list; /* the root that holds it */
    uint64_t code_map;    /* of the objects that hold instructions */

    /* Private. */
    uint64_t anchor;    /* see struct v8_release */
    uint64_t birthmark; /* tells it from a later heap at the same address */

    GArray *periods;
    int watchpoint;        /* on the count of full collections, or -1 */
    uint32_t watched_from; /* that count when it was set */
    uint64_t watched_until;
    struct id_table live_scripts; /* found so in this epoch */
};

/* The address of the heap that has the page in which `address` lies, or 0. */
uint64_t v8_heap_of_page(const struct v8 *v8, uint64_t address);

/* NULL unless it is laid out as we expect. */
struct v8_heap *v8_heap_create(const struct v8 *v8, uint64_t address);
void v8_heap_destroy(struct v8_heap *heap);

void v8_heap_poll(struct v8_heap *heap);

/*
 * Has the kernel count the thread's collections for a while. A short program's last samples are
 * unwound after its end, and nothing else can then tell that there was none.
 */
void v8_heap_watch(struct v8_heap *heap, pid_t tid);
void v8_heap_unwatch(struct v8_heap *heap);

/* For a caller who knows that it is gone. */
void v8_heap_end(struct v8_heap *heap);

/* Polls, and says whether all that was read since the last poll is of one epoch. */
bool v8_heap_has_held_still(struct v8_heap *heap);

/* After the last reading of a heap that has ended, the latest may be V8_EPOCH_UNKNOWN. */
struct v8_epochs v8_heap_epochs_at(struct v8_heap *heap, uint64_t time);

/* How many full collections can have run from one epoch to another. */
static inline uint32_t v8_collections_between(uint32_t from, uint32_t to)
{
    return (to + 1) / 2 - from / 2;
}

/* The isolate's tables, of roots and builtins among others, which precede its heap. May be NULL. */
GBytes *v8_heap_copy_tables(const struct v8_heap *heap);

/* False while V8 is still setting the isolate up. */
bool v8_heap_find_roots(struct v8_heap *heap);

/* Its Script objects, as an array of uint64_t, the newest last. */
GArray *v8_heap_scripts(const struct v8_heap *heap);

bool v8_heap_has_script(struct v8_heap *heap, uint64_t script);

/* Whether a full collection has begun that may yet move what is in this page. */
bool v8_heap_is_collecting(struct v8_heap *heap, uint64_t address);
