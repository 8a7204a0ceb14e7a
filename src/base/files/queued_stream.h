/* A stream that a thread of its own writes out, so that a pipe's slow reader holds nobody up. */
#pragma once

#include <stdio.h>

/*
 * A write waits only while more than `limit` bytes are queued. A failure shows in a later write, or
 * in fclose(), which waits for the rest and leaves `fd` open.
 */
FILE *queued_stream_open(int fd, size_t limit);
