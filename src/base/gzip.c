#include "base/gzip.h"

#include <stdint.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/error.h"

enum {
    GZIP_WINDOW = 16 + MAX_WBITS, /* zlib's way of asking for a gzip header */
    BLOCK_SIZE = 1 << 16,
    LARGEST_UNPACKED = 1 << 30
};

static bool starts_member(const uint8_t *bytes, size_t size)
{
    return size >= 3 && bytes[0] == 0x1f && bytes[1] == 0x8b && bytes[2] == Z_DEFLATED;
}

GBytes *gzip_unpack(GBytes *content, GError **error)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(content, &size);
    if (!starts_member(bytes, size))
        return g_bytes_ref(content);
    z_stream zlib = {.next_in = bytes, .avail_in = MIN(size, UINT_MAX)};
    g_autoptr(GByteArray) plain = g_byte_array_new();
    int status = inflateInit2(&zlib, GZIP_WINDOW);
    while (status == Z_OK && plain->len < LARGEST_UNPACKED) {
        uint8_t block[BLOCK_SIZE];
        zlib.next_out = block;
        zlib.avail_out = sizeof block;
        status = inflate(&zlib, Z_NO_FLUSH);
        g_byte_array_append(plain, block, sizeof block - zlib.avail_out);
        /* `cat a.gz b.gz` is a gzip file too. */
        if (status == Z_STREAM_END && starts_member(zlib.next_in, zlib.avail_in))
            status = inflateReset(&zlib);
    }
    inflateEnd(&zlib);
    if (status == Z_STREAM_END)
        return g_byte_array_free_to_bytes(g_steal_pointer(&plain));
    error_set(error, "its gzip data %s",
              status == Z_OK          ? "unpacks to more than 1 GiB; run gunzip on it first"
              : status == Z_BUF_ERROR ? "is cut short; copy the file again"
                                      : "is damaged; copy the file again");
    return NULL;
}

struct writer {
    z_stream zlib;
    FILE *packed;
};

static void pack(struct writer *writer, int flush)
{
    do {
        uint8_t block[BLOCK_SIZE];
        writer->zlib.next_out = block;
        writer->zlib.avail_out = sizeof block;
        deflate(&writer->zlib, flush);
        fwrite(block, 1, sizeof block - writer->zlib.avail_out, writer->packed);
    } while (writer->zlib.avail_out == 0);
}

static ssize_t write_plain(void *cookie, const char *bytes, size_t size)
{
    struct writer *writer = cookie;
    writer->zlib.next_in = (const uint8_t *)bytes;
    writer->zlib.avail_in = size;
    pack(writer, Z_NO_FLUSH);
    return size;
}

static int close_writer(void *cookie)
{
    struct writer *writer = cookie;
    pack(writer, Z_FINISH);
    deflateEnd(&writer->zlib);
    g_free(writer);
    return 0;
}

FILE *gzip_open_writer(FILE *packed)
{
    const int memory_level = 8;
    struct writer *writer = g_new0(struct writer, 1);
    writer->packed = packed;
    FILE *stream = fopencookie(
        writer, "w", (cookie_io_functions_t){.write = write_plain, .close = close_writer});
    if (!stream || deflateInit2(&writer->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
                                memory_level, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    return stream;
}
