/* The isolates of one process: the main thread's, and one for each worker. */
#pragma once

#include "base/time_share.h"
#include "runtime/node/code/builtins.h"
#include "runtime/node/code/code_cache.h"

struct v8_isolate {
    struct v8_heap *heap;
    struct v8_code_cache *cache;
    pid_t tid; /* that was last seen in it, or 0 */

    char *name; /* a worker's; may be NULL */
    unsigned name_tries;
};

struct v8_isolates {
    const struct v8 *v8;
    GPtrArray *all;
    struct v8_builtins *builtins; /* NULL until the first isolate has been found */
    struct time_share searches, builtin_searches, listings;

    uint64_t next_search;
    unsigned failed_searches; /* that found none at all, in a process with generated code */
};

void v8_isolates_init(struct v8_isolates *isolates, const struct v8 *v8);
void v8_isolates_clear(struct v8_isolates *isolates);

void v8_isolates_poll(struct v8_isolates *isolates);

/* Looks for new ones in all of the process, if that has taken little of our time. */
void v8_isolates_search(struct v8_isolates *isolates);

/* Whether V8 has run for a while and we have found none. */
bool v8_isolates_are_missed(const struct v8_isolates *isolates);

/* The isolate to ask about an address on a thread's stack, or NULL. */
struct v8_isolate *v8_isolates_find(struct v8_isolates *isolates, pid_t tid, uint64_t address);

/* The latest that the thread has been seen in, or NULL. */
struct v8_isolate *v8_isolates_of_thread(const struct v8_isolates *isolates, pid_t tid);

/* Publishes all the machine code that there is. */
void v8_isolates_list_code(struct v8_isolates *isolates, uint64_t load_time);
