#include "sampler/perf/decode.h"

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
uint64_t perf_record_id(const struct perf_record *record, const struct perf_event_attr *attribute)
{
    uint64_t layout = attribute->sample_type;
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

uint64_t perf_record_time(const struct perf_record *record, const struct perf_event_attr *attribute)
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

static void read_identity(struct cursor *body, uint16_t flags, struct map_entry *map)
{
    struct cursor identity = cursor_slice(body, 24);
    if (flags & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = cursor_u32(&identity);
        map->build_id_size = MIN(size, BUILD_ID_MAX);
        cursor_copy(&identity, map->build_id, BUILD_ID_MAX);
    } else {
        cursor_u64(&identity); /* the device */
        map->inode = cursor_u64(&identity);
    }
}

static struct map_entry read_map(struct perf_event_header header, struct cursor *body)
{
    struct map_entry map = {.executable = !(header.misc & PERF_RECORD_MISC_MMAP_DATA)};
    map.start = cursor_u64(body);
    uint64_t size = cursor_u64(body);
    map.end = map.start + MIN(size, UINT64_MAX - map.start);
    map.file_offset = cursor_u64(body);
    if (header.type == PERF_RECORD_MMAP2) {
        read_identity(body, header.misc, &map);
        cursor_u64(body); /* protection and flags */
    }
    map.path = cursor_string(body);
    if (g_str_equal(map.path, "//anon"))
        map.path = "";
    /* The older record does not identify a file, and without an inode it would pass for memory. */
    if (header.type == PERF_RECORD_MMAP && map.path[0] == '/')
        map.inode = UINT64_MAX;
    return map;
}

struct perf_news perf_record_news(const struct perf_record *record)
{
    uint32_t type = record->header.type;
    bool has_parent = type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
    struct cursor body = record->body;
    struct perf_news news = {.pid = cursor_u32(&body)};
    news.parent_pid = has_parent ? cursor_u32(&body) : 0;
    news.tid = cursor_u32(&body);
    if (has_parent)
        news.parent_tid = cursor_u32(&body);
    else if (type == PERF_RECORD_COMM)
        news.name = cursor_string(&body);
    else if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)
        news.map = read_map(record->header, &body);
    return news;
}

uint64_t perf_record_lost(const struct perf_record *record)
{
    return word_at(record->body, record->header.type == PERF_RECORD_LOST ? sizeof(uint64_t) : 0);
}

static struct cursor read_array(struct cursor *body, uint64_t count, size_t item_size)
{
    return cursor_slice(body, MIN(count, UINT32_MAX) * item_size);
}

static struct cursor read_readings(struct cursor *body, uint64_t format, uint64_t *enabled_time)
{
    size_t times = size_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    size_t size = sizeof(uint64_t) + size_of(format, PERF_FORMAT_ID | PERF_FORMAT_LOST);
    if (!(format & PERF_FORMAT_GROUP)) {
        struct cursor alone = cursor_slice(body, size + times);
        if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
            *enabled_time = word_at(alone, sizeof(uint64_t));
        return cursor_over(NULL, 0);
    }
    uint64_t count = cursor_u64(body);
    cursor_bytes(body, times);
    return read_array(body, count, size);
}

bool perf_sample_next_reading(struct cursor *readings, const struct perf_event_attr *attribute,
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

static void read_user_state(struct perf_sample *sample, struct cursor *body,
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
    sample->stack_limit = room;
}

bool perf_sample_read(struct perf_sample *sample, const struct perf_record *record,
                      const struct perf_event_attr *attribute)
{
    const uint64_t unused = PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                            PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    uint64_t layout = attribute->sample_type;
    struct cursor body = record->body, none = cursor_over(NULL, 0);
    *sample = (struct perf_sample){.period = attribute->freq ? 1 : attribute->sample_period};
    sample->id = perf_record_id(record, attribute);
    sample->is_in_user = perf_record_is_of_user(record);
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
        sample->readings = read_readings(&body, attribute->read_format, &sample->enabled_time);
    if (layout & PERF_SAMPLE_CALLCHAIN)
        sample->chain = read_array(&body, cursor_u64(&body), sizeof(uint64_t));
    if (layout & PERF_SAMPLE_RAW)
        cursor_bytes(&body, cursor_u32(&body));
    if (layout & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&body, attribute->branch_sample_type);
    read_user_state(sample, &body, attribute);
    return !body.failed;
}

bool perf_sample_registers(const struct perf_sample *sample,
                           const struct perf_event_attr *attribute, const struct arch *arch,
                           struct registers *registers)
{
    uint64_t values[64];
    if (!cursor_left(&sample->registers))
        return false;
    memcpy(values, sample->registers.next, cursor_left(&sample->registers));
    arch->registers_from_perf(attribute->sample_regs_user, values, registers);
    return true;
}
