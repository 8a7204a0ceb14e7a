#include "runtime/node/heap/strings.h"

/* Bits of a string's instance type. */
enum {
    REPRESENTATION = 7,
    SEQUENTIAL = 0,
    CONS = 1,
    EXTERNAL = 2,
    SLICED = 3,
    THIN = 5,
    ONE_BYTE = 8,
    UNCACHED = 16,
    FIRST_OTHER_TYPE = 128,
};

enum {
    LENGTH = 12,
    FIRST_FIELD = 16,  /* the characters, the first part, the resource, or the whole */
    SECOND_FIELD = 24, /* the second part, the resource's characters, or where the slice starts */
    MOST_PARTS = 256,
    PIECE_SIZE = 64 << 10,
};

struct visit {
    const struct v8 *v8;
    v8_text_visitor *visitor;
    void *context;
    unsigned parts;
};

int64_t v8_string_length(const struct v8 *v8, uint64_t string)
{
    int32_t type = v8_type(v8, string);
    return type >= 0 && type < FIRST_OTHER_TYPE ? (int64_t)v8_field32(v8, string, LENGTH) : -1;
}

static bool visit_flat(const struct visit *visit, uint64_t address, size_t count, size_t width)
{
    while (count > 0) {
        size_t part = MIN(count, PIECE_SIZE / width);
        g_autoptr(GBytes) piece = v8_copy(visit->v8, address, part * width);
        if (!piece)
            return false;
        visit->visitor(visit->context,
                       (struct v8_text){g_bytes_get_data(piece, NULL), part, width});
        address += part * width;
        count -= part;
    }
    return true;
}

static bool visit_range(struct visit *visit, uint64_t string, int64_t start, int64_t count)
{
    const struct v8 *v8 = visit->v8;
    if (count <= 0)
        return true;
    if (++visit->parts > MOST_PARTS || start < 0 || start + count > v8_string_length(v8, string))
        return false;
    int32_t type = v8_type(v8, string);
    uint64_t first = v8_field(v8, string, FIRST_FIELD), second = v8_field(v8, string, SECOND_FIELD);
    size_t width = type & ONE_BYTE ? 1 : 2;
    switch (type & REPRESENTATION) {
    case SEQUENTIAL:
        return visit_flat(visit, string - 1 + FIRST_FIELD + start * width, count, width);
    case EXTERNAL:
        /* The resource keeps the address too, after its vtable. */
        second = type & UNCACHED ? v8_word(v8, first + V8_WORD) : second;
        return visit_flat(visit, second + start * width, count, width);
    case SLICED:
        return visit_range(visit, first, start + v8_smi(second), count);
    case THIN:
        return visit_range(visit, first, start, count);
    case CONS: {
        int64_t seam = v8_string_length(v8, first), head = CLAMP(seam - start, 0, count);
        return seam >= 0 && visit_range(visit, first, start, head) &&
               visit_range(visit, second, start + head - seam, count - head);
    }
    default:
        return false;
    }
}

bool v8_string_visit(const struct v8 *v8, uint64_t string, uint32_t start, uint32_t count,
                     v8_text_visitor *visit, void *context)
{
    return visit_range(&(struct visit){v8, visit, .context = context}, string, start, count);
}

static void append_units(void *units, struct v8_text piece)
{
    size_t known = ((GArray *)units)->len;
    gunichar2 *added =
        &g_array_index(g_array_set_size(units, known + piece.count), gunichar2, known);
    for (size_t i = 0; i < piece.count; i++)
        added[i] = v8_text_at(piece, i);
}

/* A JavaScript string may hold NUL and half a surrogate pair, and GLib's conversion takes neither.
 */
static void replace_unpaired(gunichar2 *units, size_t count)
{
    const gunichar2 high = 0xd800, low = 0xdc00, kind = 0xfc00, replacement = 0xfffd;
    for (size_t i = 0; i < count; i++) {
        if ((units[i] & kind) == high && i + 1 < count && (units[i + 1] & kind) == low)
            i++;
        else if (!units[i] || (units[i] & kind) == high || (units[i] & kind) == low)
            units[i] = replacement;
    }
}

char *v8_string_part(const struct v8 *v8, uint64_t string, uint32_t start, uint32_t limit)
{
    int64_t left = v8_string_length(v8, string) - start;
    g_autoptr(GArray) units = g_array_new(true, false, sizeof(gunichar2));
    if (left < 0 || !v8_string_visit(v8, string, start, MIN(left, limit), append_units, units))
        return NULL;
    replace_unpaired((gunichar2 *)units->data, units->len);
    return g_utf16_to_utf8((gunichar2 *)units->data, units->len, NULL, NULL, NULL);
}
