#include "import/perf_data/record.h"

/* Newer than some systems' headers. */
enum {
    BRANCH_COUNTERS = 1 << 19
};

/* The bytes of the one-word fields in `fields` that the layout has. */
static size_t size_of(uint64_t layout, uint64_t fields)
{
    return __builtin_popcountll(layout & fields) * sizeof(uint64_t);
}

static uint64_t word_at(struct cursor body, size_t offset)
{
    cursor_bytes(&body, offset);
    return cursor_u64(&body);
}

/* A sample has its id and time near its start, and other records near their end. */
static uint64_t find_id(const struct perf_data_record *record, uint64_t layout)
{
    size_t last = cursor_left(&record->body) - sizeof(uint64_t);
    bool is_sample = record->header.type == PERF_RECORD_SAMPLE;
    if (layout & PERF_SAMPLE_IDENTIFIER)
        return word_at(record->body, is_sample ? 0 : last);
    if (!(layout & PERF_SAMPLE_ID))
        return 0;
    const uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    return word_at(record->body,
                   is_sample ? size_of(layout, before) : last - size_of(layout, after));
}

static uint64_t find_time(const struct perf_data_record *record,
                          const struct perf_event_attr *attribute)
{
    const uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    const uint64_t to_end = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                            PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    uint64_t layout = attribute->sample_type;
    if (!(layout & PERF_SAMPLE_TIME))
        return 0;
    if (record->header.type == PERF_RECORD_SAMPLE)
        return word_at(record->body, size_of(layout, before));
    size_t offset = cursor_left(&record->body) - size_of(layout, to_end);
    return attribute->sample_id_all ? word_at(record->body, offset) : 0;
}

void perf_data_record_identify(struct perf_data_record *record, const struct perf_data_head *head)
{
    /* perf sees to it that all events have their id in one place. */
    uint64_t id = find_id(record, perf_data_event(head, 0)->attribute.sample_type);
    record->event = MAX(id_table_get(&head->event_ids, id, 0), 1) - 1;
    record->time = find_time(record, &perf_data_event(head, record->event)->attribute);
    if (record->time == UINT64_MAX)
        record->time = 0;
}

static struct cursor read_array(struct cursor *body, uint64_t count, size_t item_size)
{
    return cursor_slice(body, MIN(count, UINT32_MAX) * item_size);
}

static struct cursor read_readings(struct cursor *body, uint64_t format)
{
    size_t times = size_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    size_t size = sizeof(uint64_t) + size_of(format, PERF_FORMAT_ID | PERF_FORMAT_LOST);
    if (!(format & PERF_FORMAT_GROUP)) {
        cursor_bytes(body, size + times);
        return cursor_over(NULL, 0);
    }
    uint64_t count = cursor_u64(body);
    cursor_bytes(body, times);
    return read_array(body, count, size);
}

bool perf_data_next_reading(struct cursor *readings, const struct perf_event_attr *attribute,
                            uint64_t *id, uint64_t *total)
{
    *total = cursor_u64(readings);
    *id = cursor_u64(readings);
    cursor_bytes(readings, size_of(attribute->read_format, PERF_FORMAT_LOST));
    return !readings->failed && attribute->read_format & PERF_FORMAT_ID;
}

static void skip_branches(struct cursor *body, uint64_t layout)
{
    uint64_t count = cursor_u64(body);
    cursor_bytes(body, size_of(layout, PERF_SAMPLE_BRANCH_HW_INDEX));
    read_array(body, count, sizeof(struct perf_branch_entry) + size_of(layout, BRANCH_COUNTERS));
}

static void read_user_state(struct perf_data_sample *sample, struct cursor *body,
                            const struct perf_event_attr *attribute)
{
    uint64_t abi = attribute->sample_type & PERF_SAMPLE_REGS_USER ? cursor_u64(body) : 0;
    struct cursor registers =
        cursor_slice(body, abi ? size_of(attribute->sample_regs_user, UINT64_MAX) : 0);
    if (abi == PERF_SAMPLE_REGS_ABI_64)
        sample->registers = registers;
    uint64_t room = attribute->sample_type & PERF_SAMPLE_STACK_USER ? cursor_u64(body) : 0;
    struct cursor stack = cursor_slice(body, room);
    uint64_t copied = room ? cursor_u64(body) : 0;
    sample->stack = cursor_slice(&stack, MIN(copied, room));
}

bool perf_data_sample_read(struct perf_data_sample *sample, const struct perf_data_record *record,
                           const struct perf_event_attr *attribute)
{
    const uint64_t unused = PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                            PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    uint64_t layout = attribute->sample_type;
    struct cursor body = record->body, none = cursor_over(NULL, 0);
    *sample = (struct perf_data_sample){.period = attribute->freq ? 1 : attribute->sample_period};
    sample->is_in_user = perf_data_is_of_user(record);
    sample->readings = sample->chain = sample->registers = none;

    cursor_bytes(&body, size_of(layout, PERF_SAMPLE_IDENTIFIER));
    if (layout & PERF_SAMPLE_IP)
        sample->address = cursor_u64(&body);
    if (layout & PERF_SAMPLE_TID) {
        sample->pid = cursor_u32(&body);
        sample->tid = cursor_u32(&body);
    }
    cursor_bytes(&body, size_of(layout, unused));
    if (layout & PERF_SAMPLE_PERIOD)
        sample->period = cursor_u64(&body);
    if (layout & PERF_SAMPLE_READ)
        sample->readings = read_readings(&body, attribute->read_format);
    if (layout & PERF_SAMPLE_CALLCHAIN)
        sample->chain = read_array(&body, cursor_u64(&body), sizeof(uint64_t));
    if (layout & PERF_SAMPLE_RAW)
        cursor_bytes(&body, cursor_u32(&body));
    if (layout & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&body, attribute->branch_sample_type);
    read_user_state(sample, &body, attribute);
    return !body.failed;
}
