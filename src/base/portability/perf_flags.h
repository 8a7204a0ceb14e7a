/* The flags of a perf event that came with Linux 5.12 and 5.13, which older headers do not name. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PERF_FLAG_BUILD_ID (1ULL << 34)
#define PERF_FLAG_INHERIT_THREAD (1ULL << 35)
#define PERF_FLAG_REMOVE_ON_EXEC (1ULL << 36)

static inline void perf_flags_set(struct perf_event_attr *attribute, uint64_t flags, bool value)
{
    char *place =
        (char *)attribute + offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t);
    uint64_t all;
    memcpy(&all, place, sizeof all);
    all = value ? all | flags : all & ~flags;
    memcpy(place, &all, sizeof all);
}
