/*
 * A trap that nobody serves ends the program. So the tracer notes each one before it puts it in,
 * in a file that its parent shares, and that one takes them out if the tracer is killed.
 */
#pragma once

#include "cover/live/trapped_module.h"

enum trap_log_kind {
    TRAP_LOG_LIST,  /* `count` traps follow it */
    TRAP_LOG_BEGIN, /* a program, with the traps of `parent` if that is not 0 */
    TRAP_LOG_PLACE,
    TRAP_LOG_HOOK, /* one trap follows it */
    TRAP_LOG_FORGET,
    TRAP_LOG_END,
};

struct trap_log_entry {
    enum trap_log_kind kind;
    pid_t pid, parent;
    uint32_t list, count; /* lists are numbered from 1 */
    uint64_t bias, start, end;
};

struct trap_log {
    int fd;
    GHashTable *lists; /* the numbers of those that were written, by their first traps */
};

bool trap_log_init(struct trap_log *log, GError **error);
void trap_log_clear(struct trap_log *log);

/* These do nothing for a NULL log. */
void trap_log_add(const struct trap_log *log, struct trap_log_entry entry,
                  const struct trap *traps);
/* Writes a list unless it is there, and returns its number. */
uint32_t trap_log_list(const struct trap_log *log, const struct trapped_module *module,
                       const GArray *list);
