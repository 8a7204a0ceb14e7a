#include "runtime/node/code/wasm_names.h"

#include "base/binary/bytes.h"

enum {
    HEADER_SIZE = 8,
    CUSTOM_SECTION = 0,
    EXPORT_SECTION = 7,
    FUNCTION_NAMES = 1, /* a part of the name section */
    FUNCTION_EXPORT = 0,
    MOST_SECTIONS = 256,
    LONGEST_NAME = 4096,
};

static char *read_name(struct cursor *cursor)
{
    uint64_t length = cursor_uleb(cursor);
    const char *bytes = (const char *)cursor_bytes(cursor, length);
    return g_strndup(bytes ?: "", bytes ? MIN(length, LONGEST_NAME) : 0);
}

static void read_exports(GHashTable *names, struct cursor section)
{
    for (uint64_t count = cursor_uleb(&section); count > 0 && !section.failed; count--) {
        g_autofree char *name = read_name(&section);
        uint8_t kind = cursor_u8(&section);
        void *index = GUINT_TO_POINTER(cursor_uleb(&section));
        if (kind == FUNCTION_EXPORT && !section.failed && !g_hash_table_contains(names, index))
            g_hash_table_insert(names, index, g_steal_pointer(&name));
    }
}

static void read_name_section(GHashTable *names, struct cursor section)
{
    while (cursor_left(&section)) {
        uint8_t kind = cursor_u8(&section);
        struct cursor part = cursor_slice(&section, cursor_uleb(&section));
        for (uint64_t count = kind == FUNCTION_NAMES ? cursor_uleb(&part) : 0;
             count > 0 && !part.failed; count--) {
            void *index = GUINT_TO_POINTER(cursor_uleb(&part));
            g_autofree char *name = read_name(&part);
            if (*name)
                g_hash_table_insert(names, index, g_steal_pointer(&name));
        }
    }
}

GHashTable *wasm_names_read(const struct v8 *v8, uint64_t address, uint64_t size)
{
    static const char title[] = "\4name";
    GHashTable *names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    uint64_t offset = HEADER_SIZE;
    for (int i = 0; i < MOST_SECTIONS && offset < size; i++) {
        uint8_t start[16];
        struct cursor head =
            cursor_over(start, remote_memory_read(v8->process->memory, address + offset, start,
                                                  MIN(sizeof start, size - offset)));
        uint8_t kind = cursor_u8(&head);
        uint64_t length = cursor_uleb(&head);
        offset += head.next - start;
        if (head.failed || length > size - offset)
            break;
        const uint8_t *first = cursor_bytes(&head, strlen(title));
        bool has_names = kind == CUSTOM_SECTION && first && !memcmp(first, title, strlen(title));
        g_autoptr(GBytes) bytes =
            has_names || kind == EXPORT_SECTION ? v8_copy(v8, address + offset, length) : NULL;
        struct cursor section = cursor_of(bytes);
        if (has_names && cursor_bytes(&section, strlen(title)))
            read_name_section(names, section);
        else
            read_exports(names, section);
        offset += length;
    }
    return names;
}
