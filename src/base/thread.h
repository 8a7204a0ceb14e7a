/* Starting a thread of our own. */
#pragma once

#include <glib.h>

enum {
    THREAD_SIGNAL_STACK_SIZE = 64 << 10
};

/*
 * Like g_thread_new(), with a stack for signals. GLib recurses without end when it has no memory
 * even to say so, and only a handler on such a stack can then name the cause.
 */
GThread *thread_start(const char *name, GThreadFunc run, void *context);

/* For a thread that we can do without. NULL if the system refuses it. */
GThread *thread_try_start(const char *name, GThreadFunc run, void *context);
