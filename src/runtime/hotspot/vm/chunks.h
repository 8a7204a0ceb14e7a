/*
 * A virtual thread that has yielded has its frames in the heap, in a list of stack chunks, and gets
 * them back a few at a time. So the chunks are copied at the moment of a sample, as a script is.
 */
#pragma once

#include "runtime/hotspot/vm/objects.h"
#include "sampler/script_reader.h"

/* What it reads is a series of these, innermost first, each followed by its bytes. */
struct hotspot_chunk {
    uint64_t start; /* two words below the innermost frame, where its frame pointer and pc are */
    uint64_t size;
    uint64_t bottom; /* where the frames end, and the arguments of the last begin */
};

/* It has its own copy of the objects and their VM, and may outlive them. */
struct script_reader *hotspot_chunks_create(const struct hotspot_objects *objects);

/* Tells it of a carrier thread. `root` is as from hotspot_threads_root(). */
void hotspot_chunks_add_carrier(struct script_reader *base, pid_t tid, uint64_t root);
