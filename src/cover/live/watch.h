/* Keeps traps in the code of traced processes as it comes and goes. */
#pragma once

#include "cover/live/tracer.h"
#include "runtime/host.h"

/* What `options` points at must outlive the result. */
struct watch *watch_create(const struct watch_options *options, GError **error);
void watch_destroy(struct watch *watch);

struct tracer_listener watch_listener(struct watch *watch);

/* Arms what a process has gained. With `asks_runtimes`, it looks for new generated code first. */
void watch_update(struct watch *watch, struct tracer *tracer, struct traced_process *process,
                  bool asks_runtimes);

/* For when every process has ended. Returns how many modules there were. */
size_t watch_write(struct watch *watch, FILE *stream);

DEFINE_AUTO(watch, watch_destroy)
