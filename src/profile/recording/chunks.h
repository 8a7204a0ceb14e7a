/* Records lie in compressed and checked chunks, so a cut recording reads up to its last. */
#pragma once

#include <glib.h>
#include <stdio.h>
#include <zstd.h>

#include "base/binary/cursor.h"

/* Fill in the stream, and zero the rest. */
struct chunk_writer {
    FILE *stream;
    ZSTD_CCtx *compressor;
    bool has_header;
};

/* The first chunk brings the file's header. On failure errno says why. */
bool chunk_write(struct chunk_writer *writer, const GByteArray *records);
void chunk_writer_clear(struct chunk_writer *writer);

enum chunk_state {
    CHUNK_WHOLE,
    CHUNK_CUT,
    CHUNK_DAMAGED
};

/* The caller releases `records`, if it is set, whatever the result. */
enum chunk_state chunk_read(struct cursor *file, ZSTD_DCtx *decompressor, GBytes **records);

/* Refuses chunks that would unpack to far more than any real file does. */
bool chunks_check_sizes(struct cursor file, GError **error);
