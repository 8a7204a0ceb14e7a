/* What host.c, process.c and timeline.c share. */
#pragma once

#include "base/files/scratch.h"
#include "runtime/host.h"

enum {
#define ENTRY(name) RUNTIME_ADAPTER_##name,
#include "runtime_adapters.inc"
#undef ENTRY
    RUNTIME_ADAPTER_COUNT
};

/* Ends with NULL. */
extern const struct runtime_adapter *const runtime_adapters[RUNTIME_ADAPTER_COUNT + 1];

struct runtime_host {
    struct runtime_options options;
    struct runtime_listener listener;
    struct elf_loader *loader;
    size_t started_count;
    void *shared[RUNTIME_ADAPTER_COUNT + 1];
    GHashTable *warnings;
    struct scratch folder;
    GArray *left_pids; /* that we launched and stopped following; they may still use the folder */
};

struct runtime_process_state {
    void *adapters[RUNTIME_ADAPTER_COUNT + 1];
    struct timeline *timeline;
    uint64_t next_rescan;
    bool may_have_moved_text, has_sought_moved_text; /* see code/moved_text.h */
    size_t loads, loads_for_sweep; /* since the last sweep, and how many call for the next */
};
