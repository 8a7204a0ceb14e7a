#include "sampler/ptrace/map_watch.h"

#include "base/clock.h"
#include "base/containers/search.h"

/* How many times as long as the last reading took we wait before the next. */
enum {
    REST_WHEN_URGENT = 2,
    REST_WHEN_GROWN = 5,
    REST_OTHERWISE = 500, /* mprotect changes no size */
};

void map_watch_clear(struct map_watch *watch)
{
    g_clear_pointer(&watch->known, g_array_unref);
    *watch = (struct map_watch){0};
}

struct map_watch map_watch_fork(const struct map_watch *parent)
{
    return (struct map_watch){.known = parent->known ? g_array_ref(parent->known) : NULL};
}

static const struct map_entry *find(const struct map_watch *watch, uint64_t address)
{
    if (!watch->known)
        return NULL;
    const struct map_entry *all = (const struct map_entry *)watch->known->data;
    size_t count = SEARCH_COUNT(watch->known->len, i, all[i].start <= address);
    const struct map_entry *entry = count > 0 ? &all[count - 1] : NULL;
    return entry && entry->executable && address < entry->end ? entry : NULL;
}

bool map_watch_covers(const struct map_watch *watch, uint64_t address)
{
    return find(watch, address);
}

bool map_watch_is_due(const struct map_watch *watch, uint64_t memory_size, bool is_urgent)
{
    uint64_t rest = is_urgent                           ? REST_WHEN_URGENT
                    : memory_size != watch->memory_size ? REST_WHEN_GROWN
                                                        : REST_OTHERWISE;
    return clock_now() >= watch->time + rest * watch->cost;
}

static bool is_known(const struct map_watch *watch, const struct map_entry *entry)
{
    const struct map_entry *old = find(watch, entry->start);
    return old && entry->end <= old->end && entry->inode == old->inode &&
           (!entry->inode || entry->start - entry->file_offset == old->start - old->file_offset);
}

void map_watch_read(struct map_watch *watch, uint64_t memory_size, struct event news,
                    struct batch *batch)
{
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    GArray *entries = maps_read(news.tid);
    for (size_t i = 0; batch && i < entries->len; i++) {
        const struct map_entry *entry = &g_array_index(entries, struct map_entry, i);
        if (!entry->executable || is_known(watch, entry))
            continue;
        news.map = *entry;
        news.map.path = NULL;
        batch_put(batch, news, entry->path);
    }
    map_watch_clear(watch);
    *watch = (struct map_watch){entries, memory_size, clock_now(),
                                clock_read(CLOCK_THREAD_CPUTIME_ID) - began};
}
