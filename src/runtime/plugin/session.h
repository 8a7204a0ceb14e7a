/* One plug-in at work on one process: jitscope/plugin.h in terms of runtime/runtime.h. */
#pragma once

#include <jitscope/plugin.h>

#include "runtime/runtime.h"

/* These return NULL unless the plug-in recognises the process. */
struct plugin_session *plugin_session_create(const struct jitscope_plugin *plugin,
                                             struct runtime_process *process,
                                             const struct mapping *file);
struct plugin_session *plugin_session_fork(const struct plugin_session *parent,
                                           struct runtime_process *child);
void plugin_session_destroy(struct plugin_session *session);

const struct jitscope_plugin *plugin_session_plugin(const struct plugin_session *session);

/* Publishes the code at `address`, if the plug-in claims it. */
bool plugin_session_find_code(struct plugin_session *session, uint64_t address);

enum unwind_step plugin_session_step(struct plugin_session *session, struct unwind_walk *walk);
