/* A jitdump's line records, with the habits of their producers. */
#include "base/binary/bytes.h"
#include "base/binary/cursor.h"
#include "base/containers/search.h"
#include "base/text.h"
#include "runtime/perf_files/jitdump.h"

#define SAME_FILE "\xff" /* as the name in an entry: that of the one before */

enum {
    /* Most producers add the size of the ELF header that `perf inject` puts before the code. */
    INJECT_BIAS = 0x40,
    ENTRY_SIZE = 16, /* without its file name */
    GARBLED_SIZE = 16,
    MAX_PADDING = 7,
};

struct entry {
    uint64_t address;
    uint32_t line;
    const char *file;
};

struct line_reader {
    struct cursor cursor;
    uint64_t address, size; /* of the code */
    const char *script;
    GStringChunk *repaired;
};

/* Whether a name of this length would be followed by another entry, or by the end. */
static bool name_can_end(const struct line_reader *reader, size_t length, bool is_last)
{
    struct cursor rest = reader->cursor;
    cursor_bytes(&rest, length);
    if (cursor_u8(&rest) != 0 || rest.failed)
        return false;
    if (is_last)
        return cursor_left(&rest) <= MAX_PADDING;
    return cursor_u64(&rest) - reader->address <= reader->size + INJECT_BIAS;
}

/* A file that code was inlined from. Its path probably starts as the script's does. */
static const char *repair_other_name(struct line_reader *reader, const char *name, size_t length)
{
    const char *tail = name + MIN(length, GARBLED_SIZE);
    g_autofree char *path = g_strdup_printf("%.*s%s", GARBLED_SIZE, reader->script, tail);
    if (strlen(path) == length && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_string_chunk_insert_const(reader->repaired, path);
    g_autofree char *partial = g_strconcat("...", tail, NULL);
    return g_string_chunk_insert_const(reader->repaired, partial);
}

/*
 * V8 writes most names from a buffer that it has freed, so their first bytes are the allocator's,
 * NULs included. Their length is right, and the next entry's address shows where they end.
 */
static const char *take_garbled_name(struct line_reader *reader, bool is_last)
{
    size_t script_length = strlen(reader->script), length = script_length;
    if (!name_can_end(reader, length, is_last)) {
        size_t left = cursor_left(&reader->cursor);
        for (length = 0; length < left && !name_can_end(reader, length, is_last);)
            length++;
    }
    const char *name = (const char *)cursor_bytes(&reader->cursor, length + 1);
    if (!name || text_is_printable(name, length) || g_str_equal(name, SAME_FILE))
        return name;
    size_t garbled = MIN(length, GARBLED_SIZE);
    if (length == script_length && g_str_equal(name + garbled, reader->script + garbled))
        return reader->script;
    return repair_other_name(reader, name, length);
}

static GArray *read_entries(struct line_reader *reader)
{
    GArray *entries = g_array_sized_new(false, false, sizeof(struct entry), 16);
    struct cursor *cursor = &reader->cursor;
    const char *previous = "";
    for (uint64_t left = cursor_u64(cursor); left > 0 && cursor_left(cursor) > ENTRY_SIZE; left--) {
        struct entry entry = {.address = cursor_u64(cursor)};
        entry.line = cursor_u32(cursor);
        cursor_u32(cursor); /* column */
        entry.file = reader->script ? take_garbled_name(reader, left == 1) : cursor_string(cursor);
        if (cursor->failed)
            break;
        if (g_str_equal(entry.file, SAME_FILE))
            entry.file = previous;
        previous = entry.file;
        g_array_append_val(entries, entry);
    }
    return entries;
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;
    return COMPARE(left->address, right->address);
}

void jitdump_read_lines(const struct jitdump_file *file, const struct jitdump_records *records,
                        uint64_t size, const char *script, jitdump_line_visitor *visit,
                        void *context)
{
    g_autoptr(GBytes) record = jitdump_file_record(file, records->lines, JITDUMP_DEBUG_INFO);
    if (!record)
        return;
    g_autoptr(GStringChunk) repaired = script ? g_string_chunk_new(256) : NULL;
    struct line_reader reader = {
        .cursor = cursor_of(record),
        .size = size,
        .script = script,
        .repaired = repaired,
    };
    reader.address = cursor_u64(&reader.cursor);
    g_autoptr(GArray) entries = read_entries(&reader);
    if (entries->len == 0)
        return;
    g_array_sort(entries, compare_entries);

    const struct entry *first = (const void *)entries->data;
    uint64_t base = reader.address;
    if (first->address >= base + INJECT_BIAS)
        base += INJECT_BIAS;
    for (const struct entry *entry = first; entry < first + entries->len; entry++) {
        uint64_t offset = MAX(entry->address, base) - base;
        if (offset < MIN(size, UINT32_MAX))
            visit(context, offset, entry->file, entry->line);
    }
}
