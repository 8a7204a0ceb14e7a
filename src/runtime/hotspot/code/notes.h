/* What a listing should say about HotSpot's code: entries, constants, calls, polls and traps. */
#pragma once

#include "runtime/hotspot/frames/frames.h"
#include "runtime/hotspot/vm/objects.h"

/* Methods refer to the same classes, whose names hold until one is unloaded. It starts as zeros. */
struct hotspot_metadata_names {
    GHashTable *by_address;
    uint64_t since;
};

struct hotspot_annotator {
    const struct hotspot_vm *vm;
    const struct hotspot_frames *frames;
    const struct hotspot_objects *objects;
    struct hotspot_methods *methods;
    struct hotspot_history *history;
    struct hotspot_metadata_names *names;

    /* Told where each direct call goes. Returns the code there, or NULL. */
    const struct code *(*meet_callee)(void *context, uint64_t address);
    void *context;
};

/* The blob's code must have been given its bytes. */
void hotspot_notes_add(const struct hotspot_annotator *annotator, struct hotspot_blob *blob);
