/* The gzip format, in and out. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* What the content unpacks to, or another reference to it if it is not gzipped. */
GBytes *gzip_unpack(GBytes *content, GError **error);

/* A stream that packs into `packed`. Closing it finishes the data and leaves `packed` open. */
FILE *gzip_open_writer(FILE *packed);
