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

/* One pass over a recording's chunks. */
struct chunk_reader {
    const uint8_t *start;
    struct cursor rest;
    bool is_mapped; /* from a file, so that the pages that we have passed can be given back */
    size_t given_back;
    ZSTD_DCtx *decompressor;
    GByteArray *records; /* of the last chunk */
};

/* It starts after the file's header. The content must outlive it. */
struct chunk_reader chunk_reader_make(GBytes *content, bool is_mapped);
void chunk_reader_clear(struct chunk_reader *reader);

static inline size_t chunk_reader_offset(const struct chunk_reader *reader)
{
    return reader->rest.next - reader->start;
}

/* Sets `records` if the next chunk is whole. They are valid until the next call. */
enum chunk_state chunk_reader_next(struct chunk_reader *reader, struct cursor *records);

/* Skips the chunks before an offset that an earlier pass had. */
void chunk_reader_seek(struct chunk_reader *reader, size_t offset);

/* Refuses chunks that would unpack to far more than any real file does. */
bool chunks_check_sizes(GBytes *content, bool is_mapped, GError **error);
