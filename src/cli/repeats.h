/* GLib keeps only the last value of an option that is repeated, and says nothing of the others. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fails if the words give two values to an option that holds one. It sets no option. */
bool repeats_check(const GOptionEntry *options, char **words, GError **error);
