#include "profile/recording/chunks.h"

#include <errno.h>
#include <zlib.h>

#include "base/binary/bytes.h"
#include "base/binary/unpacking.h"
#include "base/error.h"
#include "profile/recording/format.h"

enum {
    COMPRESSION_LEVEL = 3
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
    uint32_t checksum = crc32(0, header->data + header->len - 8, 8);
    bytes_put_unsigned(header, crc32(checksum, compressed, size), 4);
    return fwrite(header->data, header->len, 1, writer->stream) == 1 &&
           fwrite(compressed, size, 1, writer->stream) == 1 && fflush(writer->stream) == 0;
}

void chunk_writer_clear(struct chunk_writer *writer)
{
    ZSTD_freeCCtx(g_steal_pointer(&writer->compressor));
}

enum chunk_state chunk_read(struct cursor *file, ZSTD_DCtx *decompressor, GBytes **records)
{
    const uint8_t *sizes = file->next;
    uint32_t stored_size = cursor_u32(file), size = cursor_u32(file), checksum = cursor_u32(file);
    if (size > RECORDING_MAX_CHUNK || (!file->failed && stored_size > ZSTD_compressBound(size)))
        return CHUNK_DAMAGED;
    const uint8_t *stored = cursor_bytes(file, stored_size);
    if (file->failed)
        return CHUNK_CUT;
    if (crc32(crc32(0, sizes, 8), stored, stored_size) != checksum)
        return CHUNK_DAMAGED;
    void *plain = g_malloc(size);
    *records = g_bytes_new_take(plain, size);
    bool is_whole =
        size && ZSTD_decompressDCtx(decompressor, plain, size, stored, stored_size) == size;
    return is_whole ? CHUNK_WHOLE : CHUNK_DAMAGED;
}

bool chunks_check_sizes(struct cursor file, GError **error)
{
    uint64_t stored = cursor_left(&file), plain = 0;
    while (cursor_left(&file)) {
        uint32_t stored_size = cursor_u32(&file), size = cursor_u32(&file);
        cursor_u32(&file);
        /* A larger one is damage, and reading ends there. */
        if (!cursor_bytes(&file, stored_size) || size > RECORDING_MAX_CHUNK)
            break;
        plain += size;
    }
    return unpacking_check(stored, plain, error);
}
