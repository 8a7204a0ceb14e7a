#include "sampler/perf/record.h"

#include <sys/mman.h>

#include "arch/arch.h"
#include "base/binary/cursor.h"
#include "sampler/perf/count_deltas.h"

uint64_t perf_record_time(const struct perf_event_header *record)
{
    /* It follows the ids in a sample, and ends every other record whose time matters. */
    const uint64_t *words = (const void *)record;
    return words[record->type == PERF_RECORD_SAMPLE ? 2 : record->size / sizeof *words - 1];
}

static struct batch_span read_kernel_chain(struct cursor *body, struct batch *batch)
{
    struct batch_span chain = {.offset = batch->bytes->len};
    for (uint64_t left = cursor_u64(body); left > 0 && !body->failed; left--) {
        uint64_t address = cursor_u64(body);
        if (address < (uint64_t)PERF_CONTEXT_MAX)
            chain.size += batch_keep(batch, &address, sizeof address).size;
    }
    return chain;
}

static struct batch_span read_group(struct cursor *body, uint64_t format, struct batch *batch)
{
    struct counter_reading reading = {0};
    uint64_t own_id = cursor_u64(body), count = cursor_u64(body);
    cursor_u64(body); /* the time that it has run */
    for (uint64_t i = 0; i < MIN(count, COUNTER_SET_MAX); i++) {
        reading.totals[i] = cursor_u64(body);
        uint64_t id = cursor_u64(body);
        if (format & PERF_FORMAT_LOST)
            cursor_u64(body);
        if (i == 0)
            reading.group = id;
        if (id == own_id)
            reading.cause = i;
    }
    return batch_keep(batch, &reading, sizeof reading);
}

static void read_sample(struct cursor *body, const struct perf_layout *layout, struct batch *batch,
                        struct event_sample *sample)
{
    sample->weight = 1;
    if (layout->sample_type & PERF_SAMPLE_READ)
        sample->counts = read_group(body, layout->read_format, batch);
    if (layout->sample_type & PERF_SAMPLE_CALLCHAIN)
        sample->kernel = read_kernel_chain(body, batch);

    uint64_t abi = cursor_u64(body);
    size_t size = abi ? __builtin_popcountll(layout->registers) * sizeof(uint64_t) : 0;
    const void *values = cursor_bytes(body, size);
    if (values && abi == PERF_SAMPLE_REGS_ABI_64)
        arch_host()->registers_from_perf(layout->registers, values, &sample->registers);

    sample->stack_limit = cursor_u64(body);
    const uint8_t *stack = cursor_bytes(body, sample->stack_limit);
    uint64_t copied = sample->stack_limit ? cursor_u64(body) : 0;
    if (stack)
        sample->stack = batch_keep(batch, stack, MIN(copied, sample->stack_limit));
}

void perf_record_read_identity(struct cursor *body, uint16_t flags, struct map_entry *map)
{
    struct cursor identity = cursor_slice(body, 24);
    if (flags & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = cursor_u32(&identity);
        map->build_id_size = MIN(size, BUILD_ID_MAX);
        for (size_t i = 0; i < BUILD_ID_MAX; i++)
            map->build_id[i] = cursor_u8(&identity);
    } else {
        cursor_u64(&identity); /* the device */
        map->inode = cursor_u64(&identity);
    }
}

static void read_map(struct cursor *body, uint16_t flags, struct map_entry *map)
{
    map->start = cursor_u64(body);
    map->end = map->start + cursor_u64(body);
    map->file_offset = cursor_u64(body);
    perf_record_read_identity(body, flags, map);
    map->executable = cursor_u32(body) & PROT_EXEC;
    cursor_u32(body);
}

static struct batch_span read_text(struct cursor *body, struct batch *batch)
{
    const char *text = cursor_string(body);
    if (g_str_equal(text, "//anon"))
        text = "";
    return batch_keep(batch, text, strlen(text) + 1);
}

static struct event *begin(const struct perf_event_header *record, enum event_type type,
                           struct cursor *body, struct batch *batch)
{
    bool has_parent = type == EVENT_FORK || type == EVENT_EXIT;
    struct event *event = batch_add(batch, type);
    event->time = perf_record_time(record);
    event->pid = cursor_u32(body);
    if (has_parent)
        event->parent.pid = cursor_u32(body);
    event->tid = cursor_u32(body);
    if (has_parent)
        event->parent.tid = cursor_u32(body);
    return event;
}

void perf_record_add(const struct perf_event_header *record, const struct perf_layout *layout,
                     struct batch *batch, struct sampler_totals *totals)
{
    struct cursor body = cursor_over(record + 1, record->size - sizeof *record);
    struct event *event;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        event = begin(record, EVENT_SAMPLE, &body, batch);
        cursor_u64(&body); /* the time */
        read_sample(&body, layout, batch, &event->sample);
        break;
    case PERF_RECORD_MMAP2:
        event = begin(record, EVENT_MAP, &body, batch);
        read_map(&body, record->misc, &event->map);
        event->text = read_text(&body, batch);
        break;
    case PERF_RECORD_COMM:
        event = begin(record, record->misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_RENAME,
                      &body, batch);
        event->text = read_text(&body, batch);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        begin(record, record->type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT, &body, batch);
        break;
    case PERF_RECORD_LOST:
        cursor_u64(&body); /* the event's id */
        totals->lost += cursor_u64(&body);
        break;
    case PERF_RECORD_THROTTLE:
        totals->throttled++;
        break;
    default:
        break;
    }
}
