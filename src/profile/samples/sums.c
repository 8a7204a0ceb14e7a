#include "profile/samples/sums.h"

static void add(uint64_t *sum, uint64_t more)
{
    *sum += MIN(more, UINT64_MAX - *sum);
}

static void add_sample(struct sample_sums *sums, const struct profile_sample *sample)
{
    sums->first_time = sums->rows++ ? MIN(sums->first_time, sample->time) : sample->time;
    sums->last_time = MAX(sums->last_time, sample->time);
    sums->has_stack[sample->stack] = sums->has_thread[sample->thread] = true;
    sums->squared_weight += (double)sample->weight * sample->weight;
    add(&sums->by_stack[sample->stack], sample->weight);
    add(&sums->by_state[sample->state], sample->weight);
    for (size_t event = 0; event < sums->event_count; event++)
        add(&sums->counts[event], sample->counts[event]);
}

void sample_sums_update(struct sample_sums *sums, const struct samples *samples, size_t stack_count,
                        size_t thread_count, size_t event_count)
{
    if (sums->version == samples_version(samples) && sums->stack_count == stack_count &&
        sums->thread_count == thread_count && sums->event_count == event_count)
        return;
    sample_sums_clear(sums);
    *sums = (struct sample_sums){
        .by_stack = g_new0(uint64_t, stack_count),
        .has_stack = g_new0(bool, stack_count),
        .has_thread = g_new0(bool, thread_count),
        .version = samples_version(samples),
        .stack_count = stack_count,
        .thread_count = thread_count,
        .event_count = event_count,
    };
    uint16_t stream = samples_chosen_stream(samples);
    AUTO(sample_cursor) cursor = sample_cursor_create(samples, true);
    for (const struct profile_sample *sample; (sample = sample_cursor_next(cursor));) {
        add(&sums->by_stream[sample->stream], sample->weight);
        sums->end_time = MAX(sums->end_time, sample->time);
        if (sample->stream == stream)
            add_sample(sums, sample);
    }
    sums->weight = sums->by_stream[stream];
}

void sample_sums_clear(struct sample_sums *sums)
{
    g_free(sums->by_stack);
    g_free(sums->has_stack);
    g_free(sums->has_thread);
    *sums = (struct sample_sums){0};
}
