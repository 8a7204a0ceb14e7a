/* Formats that we know and do not read. */
#pragma once

#include <glib.h>

/* NULL, or a clause that says what the content is, and how to convert it. */
const char *foreign_format_of(GBytes *content);
