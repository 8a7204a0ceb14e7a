/*
 * A profile's samples. There may be billions, so they stay in their file, and each pass reads them
 * again. Whatever changes or selects samples is a step that runs during every pass.
 */
#pragma once

#include <glib.h>

#include "base/auto.h"
#include "profile/samples/sample.h"

/* Where the samples of one file lie. They are nearly in the order of time. */
struct sample_store {
    /* Starts a pass, and returns its state. */
    void *(*open)(const struct sample_store *store);
    /* Fills in up to `room` samples, and the `counts` that they point at. Returns 0 at the end. */
    size_t (*read)(void *pass, struct profile_sample *samples, size_t room);
    void (*close)(void *pass);
    void (*destroy)(struct sample_store *store);
};

/* It may change the sample, and returns false to leave it out. */
typedef bool sample_step(const void *context, struct profile_sample *sample);

struct samples *samples_create(void);
void samples_destroy(struct samples *samples);

/* Takes the store. Its samples come after the others, and no earlier step applies to them. */
void samples_add_store(struct samples *samples, struct sample_store *store);

/* For the samples that there are now. It takes the context. */
void samples_add_step(struct samples *samples, sample_step *step, void *context,
                      GDestroyNotify destroy);

/* Moves those of `more` to the end, with their steps. */
void samples_append(struct samples *samples, struct samples *more);

/* Passes give only this stream's samples; at first, the main one's. */
void samples_choose_stream(struct samples *samples, uint16_t stream);
uint16_t samples_chosen_stream(const struct samples *samples);

/* It rises whenever a pass would give something else. */
uint64_t samples_version(const struct samples *samples);

/* One pass. */
struct sample_cursor *sample_cursor_create(const struct samples *samples, bool of_all_streams);
void sample_cursor_destroy(struct sample_cursor *cursor);

/* NULL at the end. It is valid until the next call. */
const struct profile_sample *sample_cursor_next(struct sample_cursor *cursor);

DEFINE_AUTO(sample_cursor, sample_cursor_destroy)

#define FOR_EACH_SAMPLE(profile, name) \
    for (AUTO(sample_cursor) name##_cursor = sample_cursor_create((profile)->samples, false); \
         name##_cursor; sample_cursor_destroy(g_steal_pointer(&name##_cursor))) \
        for (const struct profile_sample *(name); ((name) = sample_cursor_next(name##_cursor));)
