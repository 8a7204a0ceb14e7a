/* The traces of a process's Lua universes, each of which has a compiler of its own. */
#pragma once

#include "runtime/luajit/functions.h"
#include "runtime/runtime.h"

struct luajit_traces *luajit_traces_create(struct runtime_process *process,
                                           struct luajit_functions *functions);
void luajit_traces_destroy(struct luajit_traces *traces);

/* Tells a forked child where its parent's universes are. */
void luajit_traces_inherit(struct luajit_traces *traces, const struct luajit_traces *parent);

/* Takes in the universe whose dispatch table is at this address, if there is one with a trace. */
bool luajit_traces_adopt(struct luajit_traces *traces, uint64_t dispatch);

/* Takes in the universes that a search of the heap finds. Returns whether it knows of any. */
bool luajit_traces_search(struct luajit_traces *traces);

/* Publishes the new traces and retires those that have gone. `is_thorough` rereads every one. */
void luajit_traces_refresh(struct luajit_traces *traces, bool is_thorough);
