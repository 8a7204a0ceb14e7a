#include "profile/samples/samples.h"

#include "base/containers/each.h"

enum {
    BUFFERED = 256
};

struct step {
    sample_step *run;
    void *context;
    GDestroyNotify destroy;
    size_t first_store, end_store;
};

struct samples {
    GPtrArray *stores;
    GArray *steps;
    uint16_t stream;
    uint64_t version;
};

struct sample_cursor {
    const struct samples *samples;
    bool of_all_streams;
    size_t next_store;
    const struct sample_store *store;
    void *pass;    /* NULL between stores */
    GArray *steps; /* those of this store */
    size_t next, count;
    struct profile_sample buffer[BUFFERED];
    uint64_t counts[BUFFERED][PROFILE_MAX_EVENTS];
};

struct samples *samples_create(void)
{
    struct samples *samples = g_new(struct samples, 1);
    *samples = (struct samples){g_ptr_array_new(), g_array_new(false, false, sizeof(struct step)),
                                .version = 1};
    return samples;
}

void samples_destroy(struct samples *samples)
{
    for (size_t i = 0; i < samples->stores->len; i++) {
        struct sample_store *store = samples->stores->pdata[i];
        store->destroy(store);
    }
    FOR_EACH_IN (samples->steps, struct step, step)
        step->destroy(step->context);
    g_ptr_array_unref(samples->stores);
    g_array_unref(samples->steps);
    g_free(samples);
}

void samples_add_store(struct samples *samples, struct sample_store *store)
{
    g_ptr_array_add(samples->stores, store);
    samples->version++;
}

void samples_add_step(struct samples *samples, sample_step *step, void *context,
                      GDestroyNotify destroy)
{
    struct step row = {step, context, destroy, 0, samples->stores->len};
    g_array_append_val(samples->steps, row);
    samples->version++;
}

void samples_append(struct samples *samples, struct samples *more)
{
    FOR_EACH_IN (more->steps, struct step, step) {
        step->first_store += samples->stores->len;
        step->end_store += samples->stores->len;
        g_array_append_vals(samples->steps, step, 1);
    }
    g_ptr_array_extend(samples->stores, more->stores, NULL, NULL);
    g_ptr_array_set_size(more->stores, 0);
    g_array_set_size(more->steps, 0);
    samples->version++;
    more->version++;
}

void samples_choose_stream(struct samples *samples, uint16_t stream)
{
    samples->stream = stream;
    samples->version++;
}

uint16_t samples_chosen_stream(const struct samples *samples)
{
    return samples->stream;
}

uint64_t samples_version(const struct samples *samples)
{
    return samples->version;
}

struct sample_cursor *sample_cursor_create(const struct samples *samples, bool of_all_streams)
{
    struct sample_cursor *cursor = g_new0(struct sample_cursor, 1);
    cursor->samples = samples;
    cursor->of_all_streams = of_all_streams;
    cursor->steps = g_array_new(false, false, sizeof(struct step));
    return cursor;
}

void sample_cursor_destroy(struct sample_cursor *cursor)
{
    if (cursor->pass)
        cursor->store->close(cursor->pass);
    g_array_unref(cursor->steps);
    g_free(cursor);
}

static void open_next_store(struct sample_cursor *cursor)
{
    size_t index = cursor->next_store++;
    cursor->store = cursor->samples->stores->pdata[index];
    cursor->pass = cursor->store->open(cursor->store);
    g_array_set_size(cursor->steps, 0);
    FOR_EACH_IN (cursor->samples->steps, struct step, step)
        if (index >= step->first_store && index < step->end_store)
            g_array_append_vals(cursor->steps, step, 1);
}

static bool refill(struct sample_cursor *cursor)
{
    for (size_t i = 0; i < BUFFERED; i++)
        cursor->buffer[i].counts = cursor->counts[i];
    cursor->next = cursor->count = 0;
    while (cursor->pass || cursor->next_store < cursor->samples->stores->len) {
        if (!cursor->pass)
            open_next_store(cursor);
        cursor->count = cursor->store->read(cursor->pass, cursor->buffer, BUFFERED);
        if (cursor->count > 0)
            return true;
        cursor->store->close(g_steal_pointer(&cursor->pass));
    }
    return false;
}

static bool passes_steps(const struct sample_cursor *cursor, struct profile_sample *sample)
{
    FOR_EACH_IN (cursor->steps, struct step, step)
        if (!step->run(step->context, sample))
            return false;
    return cursor->of_all_streams || sample->stream == cursor->samples->stream;
}

const struct profile_sample *sample_cursor_next(struct sample_cursor *cursor)
{
    while (cursor->next < cursor->count || refill(cursor)) {
        struct profile_sample *sample = &cursor->buffer[cursor->next++];
        if (passes_steps(cursor, sample))
            return sample;
    }
    return NULL;
}
