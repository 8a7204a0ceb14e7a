#include "profile/recording/chunks.h"

#include <errno.h>
#include <libdeflate.h>
#include <sys/mman.h>

#include "base/auto.h"
#include "base/binary/bytes.h"
#include "base/binary/unpacking.h"
#include "base/error.h"
#include "base/progress.h"
#include "profile/recording/format.h"

enum {
    COMPRESSION_LEVEL = 1,
    HEADER_SIZE = RECORDING_MAGIC_SIZE + 4,
    GIVE_BACK_UNIT = 1 << 20, /* a multiple of any page size */
};

bool chunk_write(struct chunk_writer *writer, const GByteArray *records)
{
    if (!writer->compressor)
        writer->compressor = error_need_memory(ZSTD_createCCtx());
    size_t room = ZSTD_compressBound(records->len);
    g_autofree uint8_t *compressed = g_malloc(room);
    size_t size = ZSTD_compressCCtx(writer->compressor, compressed, room, records->data,
                                    records->len, COMPRESSION_LEVEL);
    if (ZSTD_isError(size)) {
        errno = ENOMEM;
        return false;
    }
    g_autoptr(GByteArray) header = g_byte_array_new();
    if (!writer->has_header) {
        g_byte_array_append(header, (const uint8_t *)RECORDING_MAGIC, RECORDING_MAGIC_SIZE);
        bytes_put_unsigned(header, RECORDING_VERSION, 4);
        writer->has_header = true;
    }
    bytes_put_unsigned(header, size, 4);
    bytes_put_unsigned(header, records->len, 4);
    uint32_t checksum = libdeflate_crc32(0, header->data + header->len - 8, 8);
    bytes_put_unsigned(header, libdeflate_crc32(checksum, compressed, size), 4);
    return fwrite(header->data, header->len, 1, writer->stream) == 1 &&
           fwrite(compressed, size, 1, writer->stream) == 1 && fflush(writer->stream) == 0;
}

void chunk_writer_clear(struct chunk_writer *writer)
{
    ZSTD_freeCCtx(g_steal_pointer(&writer->compressor));
}

struct chunk_reader chunk_reader_make(GBytes *content, bool is_mapped)
{
    struct cursor file = cursor_of(content);
    struct chunk_reader reader = {file.next, file, is_mapped, .records = g_byte_array_new()};
    cursor_bytes(&reader.rest, HEADER_SIZE);
    return reader;
}

static void give_back(struct chunk_reader *reader, size_t end)
{
    if (reader->is_mapped && end > reader->given_back)
        madvise((void *)(reader->start + reader->given_back), end - reader->given_back,
                MADV_DONTNEED);
    reader->given_back = end;
}

static void note_progress(struct chunk_reader *reader)
{
    size_t offset = chunk_reader_offset(reader);
    give_back(reader, offset - offset % GIVE_BACK_UNIT);
    progress_report(offset, reader->rest.end - reader->start);
}

void chunk_reader_clear(struct chunk_reader *reader)
{
    size_t size = reader->rest.end - reader->start;
    give_back(reader, size);
    progress_report(size, size);
    ZSTD_freeDCtx(reader->decompressor);
    g_byte_array_unref(reader->records);
}

enum chunk_state chunk_reader_next(struct chunk_reader *reader, struct cursor *records)
{
    note_progress(reader);
    struct cursor *file = &reader->rest;
    const uint8_t *sizes = file->next;
    uint32_t stored_size = cursor_u32(file), size = cursor_u32(file), checksum = cursor_u32(file);
    if (size > RECORDING_MAX_CHUNK || (!file->failed && stored_size > ZSTD_compressBound(size)))
        return CHUNK_DAMAGED;
    const uint8_t *stored = cursor_bytes(file, stored_size);
    if (file->failed)
        return CHUNK_CUT;
    if (libdeflate_crc32(libdeflate_crc32(0, sizes, 8), stored, stored_size) != checksum)
        return CHUNK_DAMAGED;

    if (!reader->decompressor)
        reader->decompressor = error_need_memory(ZSTD_createDCtx());
    uint8_t *plain = g_byte_array_set_size(reader->records, size)->data;
    *records = cursor_over(plain, size);
    return size && ZSTD_decompressDCtx(reader->decompressor, plain, size, stored, stored_size) ==
                       size
               ? CHUNK_WHOLE
               : CHUNK_DAMAGED;
}

void chunk_reader_seek(struct chunk_reader *reader, size_t offset)
{
    cursor_bytes(&reader->rest, offset - chunk_reader_offset(reader));
}

bool chunks_check_sizes(GBytes *content, bool is_mapped, GError **error)
{
    AUTO_CLEAR(chunk_reader) reader = chunk_reader_make(content, is_mapped);
    struct cursor *file = &reader.rest;
    uint64_t stored = cursor_left(file), plain = 0;
    while (cursor_left(file)) {
        uint32_t stored_size = cursor_u32(file), size = cursor_u32(file);
        cursor_u32(file);
        /* A larger one is damage, and reading ends there. */
        if (!cursor_bytes(file, stored_size) || size > RECORDING_MAX_CHUNK)
            break;
        plain += size;
        note_progress(&reader);
    }
    return unpacking_check(stored, plain, error);
}
