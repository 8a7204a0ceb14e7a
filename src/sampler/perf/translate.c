#include "sampler/perf/translate.h"

#include "sampler/perf/breakpoint.h"
#include "sampler/perf/count_deltas.h"

static struct batch_span keep_kernel_chain(struct cursor addresses, struct batch *batch)
{
    struct batch_span chain = {.offset = batch->bytes->len};
    while (cursor_left(&addresses)) {
        uint64_t address = cursor_u64(&addresses);
        if (address < (uint64_t)PERF_CONTEXT_MAX)
            chain.size += batch_keep(batch, &address, sizeof address).size;
    }
    return chain;
}

static struct batch_span keep_readings(const struct perf_sample *sample,
                                       const struct perf_event_attr *leader, struct batch *batch)
{
    struct counter_reading reading = {0};
    struct cursor readings = sample->readings;
    uint64_t id, total;
    for (size_t i = 0;
         i < COUNTER_SET_MAX && perf_sample_next_reading(&readings, leader, &id, &total); i++) {
        reading.totals[i] = total;
        reading.group = i == 0 ? id : reading.group;
        reading.cause = id == sample->id ? i : reading.cause;
    }
    return batch_keep(batch, &reading, sizeof reading);
}

struct event perf_translate_sample(const struct perf_sample *sample, uint64_t time,
                                   const struct perf_event_attr *leader, struct batch *batch)
{
    struct event event = {EVENT_SAMPLE, sample->pid, sample->tid, time,
                          .sample = {.stack_limit = sample->stack_limit, .weight = 1}};
    perf_sample_registers(sample, leader, arch_host(), &event.sample.registers);
    event.sample.kernel = keep_kernel_chain(sample->chain, batch);
    if (cursor_left(&sample->readings))
        event.sample.counts = keep_readings(sample, leader, batch);
    return event;
}

static void add_sample(const struct perf_record *record, const struct perf_event_attr *leader,
                       struct batch *batch)
{
    struct perf_sample sample;
    perf_sample_read(&sample, record, leader);
    /* Such a sample of a whole CPU is of the idle task, or of another pid namespace. */
    if ((pid_t)sample.pid <= 0)
        return;
    struct event event = perf_translate_sample(&sample, record->time, leader, batch);
    event.sample.stack = batch_keep(batch, sample.stack.next, cursor_left(&sample.stack));
    event.type = perf_breakpoint_is_hit(sample.stack_limit) ? EVENT_HIT : EVENT_SAMPLE;
    batch_put(batch, event, NULL);
}

static void add_news(const struct perf_record *record, enum event_type type, struct batch *batch)
{
    struct perf_news news = perf_record_news(record);
    if ((pid_t)news.pid <= 0)
        return;
    struct event event = {type, news.pid, news.tid, record->time,
                          .parent = {news.parent_pid, news.parent_tid}};
    if (type == EVENT_MAP) {
        event.map = news.map;
        event.map.path = NULL;
    }
    batch_put(batch, event, news.name ?: news.map.path);
}

void perf_translate(const struct perf_record *record, const struct perf_event_attr *leader,
                    struct batch *batch, struct sampler_totals *totals)
{
    switch (record->header.type) {
    case PERF_RECORD_SAMPLE:
        add_sample(record, leader, batch);
        break;
    case PERF_RECORD_MMAP2:
        add_news(record, EVENT_MAP, batch);
        break;
    case PERF_RECORD_COMM:
        add_news(record,
                 record->header.misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_RENAME,
                 batch);
        break;
    case PERF_RECORD_FORK:
        add_news(record, EVENT_FORK, batch);
        break;
    case PERF_RECORD_EXIT:
        add_news(record, EVENT_EXIT, batch);
        break;
    case PERF_RECORD_LOST:
        totals->lost += perf_record_lost(record);
        break;
    case PERF_RECORD_THROTTLE:
        totals->throttled++;
        break;
    default:
        break;
    }
}
