/* What a perf.data file says about itself: its events, and the machine that recorded it. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>

#include "base/binary/cursor.h"
#include "base/containers/id_table.h"

struct perf_data_event {
    struct perf_event_attr attribute;
    const char *name;
};

/* Strings are printable, and "" if the file lacks them. */
struct perf_data_head {
    GArray *events;
    struct id_table event_ids; /* from an id of the kernel's to one more than an event's index */
    GHashTable *build_ids;     /* in hexadecimal, by path */
    const char *host, *kernel_release, *architecture, *command;
    uint64_t date_offset; /* what to add to a time to make it a date; 0 if not known */

    struct cursor records;
    bool is_unfinished; /* perf did not live to complete it, or it has been cut */
    GStringChunk *strings;
};

bool perf_data_has_magic(GBytes *content);

/* Clear the head even if this fails. `content` must outlive it. */
bool perf_data_head_read(struct perf_data_head *head, GBytes *content, GError **error);
void perf_data_head_clear(struct perf_data_head *head);

/* In pipe mode the head comes as records. This takes one of perf's own, of any type. */
void perf_data_head_add(struct perf_data_head *head, struct perf_event_header header,
                        struct cursor body);

/* Whether this machine, with the kernel that it runs now, made the recording. */
bool perf_data_is_from_here(const struct perf_data_head *head);

static inline struct perf_data_event *perf_data_event(const struct perf_data_head *head,
                                                      size_t index)
{
    return &g_array_index(head->events, struct perf_data_event, index);
}
