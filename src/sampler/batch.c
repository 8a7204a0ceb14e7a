#include "sampler/batch.h"

struct batch *batch_create(void)
{
    struct batch *batch = g_new0(struct batch, 1);
    batch->events = g_array_new(false, true, sizeof(struct event));
    batch->bytes = g_byte_array_sized_new(4096);
    return batch;
}

void batch_destroy(struct batch *batch)
{
    g_array_unref(batch->events);
    g_byte_array_unref(batch->bytes);
    g_free(batch);
}

void batch_empty(struct batch *batch)
{
    g_array_set_size(batch->events, 0);
    g_byte_array_set_size(batch->bytes, 0);
}

struct event *batch_add(struct batch *batch, enum event_type type)
{
    g_array_set_size(batch->events, batch->events->len + 1);
    struct event *event = batch_event(batch, batch->events->len - 1);
    event->type = type;
    return event;
}

struct batch_span batch_keep(struct batch *batch, const void *bytes, size_t size)
{
    struct batch_span span = {batch->bytes->len, size};
    g_byte_array_append(batch->bytes, bytes, size);
    return span;
}

static int compare_times(const void *a, const void *b)
{
    const struct event *left = a, *right = b;
    return (left->time > right->time) - (left->time < right->time);
}

void batch_sort(struct batch *batch)
{
    for (size_t i = 1; i < batch->events->len; i++) {
        if (batch_event(batch, i)->time < batch_event(batch, i - 1)->time) {
            g_array_sort(batch->events, compare_times);
            return;
        }
    }
}

size_t batch_drop_samples(struct batch *batch)
{
    g_autoptr(GArray) events = g_steal_pointer(&batch->events);
    g_autoptr(GByteArray) bytes = g_steal_pointer(&batch->bytes);
    batch->events = g_array_new(false, true, sizeof(struct event));
    batch->bytes = g_byte_array_sized_new(1);
    for (size_t i = 0; i < events->len; i++) {
        struct event event = g_array_index(events, struct event, i);
        if (event.type == EVENT_SAMPLE)
            continue;
        event.text = batch_keep(batch, bytes->data + event.text.offset, event.text.size);
        g_array_append_val(batch->events, event);
    }
    return events->len - batch->events->len;
}
