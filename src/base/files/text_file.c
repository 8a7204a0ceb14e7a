#include "base/files/text_file.h"

#include <string.h>

#include "base/binary/bytes.h"
#include "base/binary/cursor.h"
#include "base/binary/gzip.h"
#include "base/error.h"
#include "base/files/file.h"

#define BYTE_ORDER_MARK 0xfeff
#define UTF8_MARK "\xef\xbb\xbf"

struct encoding {
    unsigned width; /* of a unit, in bytes */
    bool is_big_endian;
};

static gunichar read_unit(struct cursor *units, struct encoding encoding)
{
    uint32_t unit = cursor_unsigned(units, encoding.width);
    return encoding.is_big_endian ? GUINT32_SWAP_LE_BE(unit) >> (32 - 8 * encoding.width) : unit;
}

/* Without a mark, wide text shows by how much of its start is ASCII. */
static bool fits(struct cursor units, struct encoding encoding)
{
    size_t count = MIN(cursor_left(&units) / encoding.width, 256), ascii = 0;
    for (size_t i = 0; i < count; i++) {
        gunichar unit = read_unit(&units, encoding);
        if (unit == 0 || (unit == BYTE_ORDER_MARK && i == 0))
            return unit != 0;
        ascii += unit < 0x80;
    }
    return ascii > count / 2;
}

/* Returns 0 for what is no character. */
static gunichar read_character(struct cursor *units, struct encoding encoding)
{
    gunichar unit = read_unit(units, encoding);
    if (encoding.width == 2 && (unit & 0xfc00) == 0xd800) {
        gunichar low = read_unit(units, encoding);
        return (low & 0xfc00) == 0xdc00 ? 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff)) : 0;
    }
    return g_unichar_validate(unit) ? unit : 0;
}

static GBytes *narrow(struct cursor units, struct encoding encoding, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t line = 1; cursor_left(&units) > 0;) {
        gunichar character = read_character(&units, encoding);
        if (!character) {
            error_set(error, "line %zu is not valid UTF-%u; save the file again as UTF-8", line,
                      8 * encoding.width);
            return NULL;
        }
        line += character == '\n';
        g_string_append_unichar(text, character);
    }
    return g_string_free_to_bytes(g_steal_pointer(&text));
}

static GBytes *to_utf8(GBytes *content, GError **error)
{
    static const struct encoding wide[] = {{4, false}, {4, true}, {2, false}, {2, true}};
    struct cursor units = cursor_of(content);
    for (size_t i = 0; i < G_N_ELEMENTS(wide); i++)
        if (fits(units, wide[i]))
            return narrow(units, wide[i], error);
    return g_bytes_ref(content);
}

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
    g_autoptr(GBytes) text = to_utf8(content, error);
    return text ? plain_lines(text) : NULL;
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
