#include "base/files/text_file.h"

#include <string.h>

#include "base/binary/gzip.h"
#include "base/error.h"
#include "base/files/file.h"

#define UTF8_MARK "\xef\xbb\xbf"

/* Files that were joined have marks in the middle, and DOS ends a file with Control-Z. */
static GBytes *plain_lines(GBytes *content)
{
    size_t size;
    const char *next = g_bytes_get_data(content, &size);
    if (size == 0 || (!memchr(next, '\r', size) && !memmem(next, size, UTF8_MARK, 3) &&
                      next[size - 1] != '\x1a'))
        return g_bytes_ref(content);
    GString *text = g_string_sized_new(size);
    bool has_line_feeds = memchr(next, '\n', size);
    for (const char *end = next + size - (next[size - 1] == '\x1a'); next < end; next++) {
        if (end - next >= 3 && memcmp(next, UTF8_MARK, 3) == 0)
            next += 2;
        else if (*next != '\r')
            g_string_append_c(text, *next);
        else if (!has_line_feeds || (next + 1 < end && next[1] != '\n' && next[1] != '\r'))
            g_string_append_c(text, '\n');
    }
    return g_string_free_to_bytes(text);
}

GBytes *text_file_decode(GBytes *content, GError **error)
{
    size_t size;
    const char *start = g_bytes_get_data(content, &size);
    /* Only the start: a map may have garbled lines further on. */
    if (size < 2 || (!memchr(start, 0, 2) && !memchr(start, 0xff, 2)))
        return plain_lines(content);
    error_set(error, "it is not UTF-8 text; if it is UTF-16, convert it "
                     "with 'iconv -f utf-16 -t utf-8'");
    return NULL;
}

GBytes *text_file_read(const char *path, GError **error)
{
    g_autoptr(GBytes) stored = file_read_whole(path, error);
    if (!stored)
        return NULL;
    g_autoptr(GBytes) content = gzip_unpack(stored, error);
    GBytes *text = content ? text_file_decode(content, error) : NULL;
    if (!text)
        error_prefix(error, "%s", path);
    return text;
}
