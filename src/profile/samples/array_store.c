#include "profile/samples/array_store.h"

#include "base/containers/search.h"

struct row {
    struct profile_sample sample;
    uint64_t counts[];
};

struct array_store {
    struct sample_store store;
    GArray *rows;
    size_t counts_size;
};

struct pass {
    const struct array_store *array;
    size_t next;
};

static struct row *row_at(const struct array_store *array, size_t index)
{
    return (struct row *)(array->rows->data + index * (sizeof(struct row) + array->counts_size));
}

static void *open_pass(const struct sample_store *store)
{
    return g_memdup2(&(struct pass){.array = (const struct array_store *)store},
                     sizeof(struct pass));
}

static size_t read_samples(void *state, struct profile_sample *samples, size_t room)
{
    struct pass *pass = state;
    size_t count = MIN(room, pass->array->rows->len - pass->next);
    for (size_t i = 0; i < count; i++) {
        const struct row *row = row_at(pass->array, pass->next++);
        uint64_t *counts = memcpy(samples[i].counts, row->counts, pass->array->counts_size);
        samples[i] = row->sample;
        samples[i].counts = counts;
    }
    return count;
}

static void destroy(struct sample_store *store)
{
    g_array_unref(((struct array_store *)store)->rows);
    g_free(store);
}

struct sample_store *array_store_create(size_t event_count)
{
    struct array_store *array = g_new(struct array_store, 1);
    size_t counts_size = event_count * sizeof(uint64_t);
    *array = (struct array_store){{open_pass, read_samples, g_free, destroy},
                                  g_array_new(false, false, sizeof(struct row) + counts_size),
                                  counts_size};
    return &array->store;
}

void array_store_add(struct sample_store *store, const struct profile_sample *sample)
{
    struct array_store *array = (struct array_store *)store;
    struct row *row = row_at(array, g_array_set_size(array->rows, array->rows->len + 1)->len - 1);
    row->sample = *sample;
    if (array->counts_size)
        memcpy(row->counts, sample->counts, array->counts_size);
}

static int compare_times(const void *a, const void *b)
{
    const struct row *left = a, *right = b;
    return COMPARE(left->sample.time, right->sample.time);
}

void array_store_sort_by_time(struct sample_store *store)
{
    g_array_sort(((struct array_store *)store)->rows, compare_times);
}
