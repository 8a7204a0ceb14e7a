/* Reads a thread's Python frames, at the moment of a sample. See sampler/script_reader.h. */
#pragma once

#include <stdatomic.h>

#include "runtime/python/functions.h"
#include "sampler/script_reader.h"

struct python_reader {
    struct script_reader base;
    struct python python;
    struct python_threads *threads;
    struct python_functions *functions;
    _Atomic uint64_t attempts, successes;
};

/* Let go of it with script_reader_release(). */
struct python_reader *python_reader_create(const struct python *python);
