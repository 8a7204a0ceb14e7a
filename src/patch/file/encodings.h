/*
 * Instructions whose encoding no text gives, written as `exact TEXT`. A macro turns the texts that
 * it knows into their bytes, and assembles any other as usual, so the line can be edited.
 */
#pragma once

#include <glib.h>

#include "base/auto.h"

struct encodings *encodings_create(void);
void encodings_destroy(struct encodings *encodings);

/* Returns the line to write for `raw`, which is that itself if its text has another encoding. */
char *encodings_add(struct encodings *encodings, const char *text, const char *raw);

/* Appends the macros, if any line needs them. */
void encodings_append_macros(const struct encodings *encodings, GString *file);

DEFINE_AUTO(encodings, encodings_destroy)
