/* Lets work that must not be cut short outlive even a SIGKILL of the command. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Returns only in a child, which is in a session of its own; the parent ends as the child does.
 * Whatever would end the parent reaches the child as a SIGTERM, which it may block for a while.
 */
bool shield_enter(GError **error);
