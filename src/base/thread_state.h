/* What a thread was doing at a sample. Recordings store these numbers, so only add to the end. */
#pragma once

enum thread_state {
    THREAD_RUNNING,
    THREAD_WAITING, /* for a processor */
    THREAD_BLOCKED,
    THREAD_STATE_COUNT,
};

static inline const char *thread_state_name(enum thread_state state)
{
    static const char *const names[THREAD_STATE_COUNT] = {"running", "waiting", "blocked"};
    return names[state];
}
