/* The events that a user names with -e, as the kernel knows them. libpfm4 has the names. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    COUNTER_SET_MAX = 16
};

struct counter {
    char *name;
    uint32_t type;
    uint64_t config, config1, config2;
    bool excludes_user, excludes_kernel;
};

/* The first one paces the samples. */
struct counter_set {
    size_t count;
    struct counter counters[COUNTER_SET_MAX];
    uint64_t period;
};

/* Takes names with commas between them, and chooses a period that should give about `hz`. */
bool counter_set_parse(struct counter_set *set, const char *list, uint32_t hz, GError **error);
void counter_set_clear(struct counter_set *set);

/* Whether it counts nanoseconds. */
bool counter_is_clock(const struct counter *counter);
bool counter_is_hardware(const struct counter *counter);
/* Whether it happens only while the kernel runs. */
bool counter_needs_kernel(const struct counter *counter);

/* Arrays of strings: the names that mean the same on every processor, and those of this one. */
GPtrArray *counter_generic_names(void);
GPtrArray *counter_model_names(void);
