#include "base/binary/gzip.h"

#include <stdint.h>
#include <string.h>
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

/* With no `plain` it only measures. Returns zlib's status, which is Z_OK if there is too much. */
static int unpack(GBytes *content, uint8_t *plain, size_t *size)
{
    z_stream zlib = {.next_in = g_bytes_get_data(content, NULL),
                     .avail_in = MIN(g_bytes_get_size(content), UINT_MAX)};
    size_t done = 0;
    int status = inflateInit2(&zlib, GZIP_WINDOW);
    while (status == Z_OK && done <= *size) {
        uint8_t block[BLOCK_SIZE];
        zlib.next_out = block;
        zlib.avail_out = sizeof block;
        status = inflate(&zlib, Z_NO_FLUSH);
        size_t length = sizeof block - zlib.avail_out;
        if (plain)
            memcpy(plain + done, block, MIN(length, *size - done));
        done += length;
        /* `cat a.gz b.gz` is a gzip file too. */
        if (status == Z_STREAM_END && starts_member(zlib.next_in, zlib.avail_in))
            status = inflateReset(&zlib);
    }
    inflateEnd(&zlib);
    if (status == Z_MEM_ERROR)
        error_need_memory(NULL);
    if (done > *size)
        return Z_OK;
    *size = done;
    return status;
}

GBytes *gzip_unpack(GBytes *content, GError **error)
{
    if (!starts_member(g_bytes_get_data(content, NULL), g_bytes_get_size(content)))
        return g_bytes_ref(content);
    /* Measuring first refuses what is too large without holding any of it. */
    size_t size = LARGEST_UNPACKED;
    int status = unpack(content, NULL, &size);
    g_autofree uint8_t *plain = status == Z_STREAM_END ? g_malloc(size) : NULL;
    if (status == Z_STREAM_END && (status = unpack(content, plain, &size)) == Z_STREAM_END)
        return g_bytes_new_take(g_steal_pointer(&plain), size);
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
        error_need_memory(NULL);
    return stream;
}
