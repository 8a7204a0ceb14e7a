#include "sampler/batch.h"

#include <string.h>

#include "base/containers/search.h"
#include "target/target.h"

struct batch *batch_create(void)
{
    struct batch *batch = g_new0(struct batch, 1);
    batch->events = g_array_new(false, true, sizeof(struct event));
    batch->bytes = g_byte_array_sized_new(BATCH_FIRST_ROOM);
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
    batch->totals = (struct sampler_totals){0};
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

struct batch_span batch_keep_memory(struct batch *batch, pid_t tid, uint64_t address, size_t size)
{
    struct batch_span span = {.offset = batch->bytes->len};
    uint8_t *room = g_byte_array_set_size(batch->bytes, span.offset + size)->data + span.offset;
    span.size = target_read_some(&(struct target){.pid = tid}, address, room, size);
    g_byte_array_set_size(batch->bytes, span.offset + span.size);
    return span;
}

void batch_capture(struct batch *batch, struct event_sample *sample, pid_t tid, uint64_t address,
                   size_t size)
{
    struct captured_range range = {.address = address};
    struct batch_span head = batch_keep(batch, &range, sizeof range);
    range.size = batch_keep_memory(batch, tid, address, size).size;
    memcpy(batch->bytes->data + head.offset, &range, sizeof range);
    sample->captured.offset = sample->captured.size ? sample->captured.offset : head.offset;
    sample->captured.size += head.size + range.size;
}

void batch_put(struct batch *batch, struct event event, const char *text)
{
    if (text)
        event.text = batch_keep(batch, text, strlen(text) + 1);
    g_array_append_val(batch->events, event);
}

int event_compare_times(const void *a, const void *b)
{
    const struct event *left = a, *right = b;
    return COMPARE(left->time, right->time);
}

void batch_sort(struct batch *batch)
{
    for (size_t i = 1; i < batch->events->len; i++) {
        if (batch_event(batch, i)->time < batch_event(batch, i - 1)->time) {
            g_array_sort(batch->events, event_compare_times);
            return;
        }
    }
}

void batch_copy_event(struct batch *to, const struct batch *from, struct event event)
{
    struct batch_span *spans[] = {
        &event.text,          &event.sample.stack,    &event.sample.kernel,
        &event.sample.counts, &event.sample.captured, &event.sample.script};
    for (size_t i = 0; i < (event_has_sample(&event) ? G_N_ELEMENTS(spans) : 1); i++)
        *spans[i] = batch_keep(to, batch_bytes(from, *spans[i]), spans[i]->size);
    g_array_append_val(to->events, event);
}

/* Gives the batch empty arrays, and returns one that has its old ones. */
static struct batch *take_content(struct batch *batch)
{
    struct batch *old = batch_create();
    batch_swap(old, batch);
    batch->time = old->time;
    batch->totals = old->totals;
    return old;
}

void batch_move(struct batch *to, struct batch *from, uint64_t time)
{
    if (from->events->len == 0)
        return;
    struct batch *old = take_content(from);
    for (size_t i = 0; i < old->events->len; i++)
        batch_copy_event(batch_event(old, i)->time <= time ? to : from, old, *batch_event(old, i));
    batch_destroy(old);
}

size_t batch_drop_samples(struct batch *batch)
{
    struct batch *old = take_content(batch);
    size_t dropped = 0;
    for (size_t i = 0; i < old->events->len; i++) {
        const struct event *event = batch_event(old, i);
        if (event_has_sample(event))
            dropped += event->type == EVENT_SAMPLE ? event->sample.weight : 1;
        else
            batch_copy_event(batch, old, *event);
    }
    batch_destroy(old);
    return dropped;
}
