/* Going through a dump, record by record. */
#include "runtime/perf_files/jitdump.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/binary/bytes.h"
#include "base/binary/cursor.h"
#include "base/text.h"

enum {
    KNOWN_FLAGS = 1, /* times come from the processor's counter */
    WINDOW_SIZE = 1 << 18,
    LARGEST_RECORD = 1 << 28,
};

struct loaded {
    uint64_t index;
    struct jitdump_records records;
};

bool jitdump_has_magic(GBytes *content)
{
    struct cursor cursor = cursor_of(content);
    uint32_t magic = cursor_u32(&cursor);
    return magic == JITDUMP_MAGIC || __builtin_bswap32(magic) == JITDUMP_MAGIC;
}

void jitdump_reader_init(struct jitdump_reader *reader, struct jitdump_file *file)
{
    *reader = (struct jitdump_reader){
        .file = jitdump_file_retain(file),
        .waiting_lines = g_hash_table_new(NULL, NULL),
        .loaded = g_array_new(false, false, sizeof(struct loaded)),
    };
}

void jitdump_reader_clear(struct jitdump_reader *reader)
{
    jitdump_file_release(reader->file);
    dialect_reader_clear(&reader->names);
    g_clear_pointer(&reader->window, g_bytes_unref);
    g_hash_table_unref(reader->waiting_lines);
    g_array_unref(reader->loaded);
    id_table_clear(&reader->loaded_ids);
}

static uint64_t bytes_left(const struct jitdump_reader *reader)
{
    struct stat status = {0};
    if (reader->file->content)
        status.st_size = g_bytes_get_size(reader->file->content);
    else
        fstat(reader->file->fd, &status);
    return MAX((uint64_t)status.st_size, reader->offset) - reader->offset;
}

/* Points the cursor at the next `size` bytes, or says why it cannot. */
static bool look_ahead(struct jitdump_reader *reader, uint64_t size, struct cursor *cursor)
{
    uint64_t skipped = reader->offset - reader->window_offset;
    if (!reader->window || skipped + size > g_bytes_get_size(reader->window)) {
        g_clear_pointer(&reader->window, g_bytes_unref);
        uint64_t left = bytes_left(reader);
        if (size <= left)
            reader->window =
                jitdump_file_read(reader->file, reader->offset, CLAMP(WINDOW_SIZE, size, left));
        if (!reader->window) {
            reader->stop = left ? JITDUMP_TORN : JITDUMP_AT_END;
            return false;
        }
        reader->window_offset = reader->offset;
        skipped = 0;
    }
    *cursor = cursor_over((const char *)g_bytes_get_data(reader->window, NULL) + skipped, size);
    return true;
}

/* The window goes, so that a producer that writes in place is seen to have done so. */
static bool stop(struct jitdump_reader *reader, enum jitdump_stop reason)
{
    g_clear_pointer(&reader->window, g_bytes_unref);
    reader->stop = reason;
    return false;
}

static bool read_header(struct jitdump_reader *reader)
{
    struct cursor cursor;
    if (!look_ahead(reader, JITDUMP_HEADER_SIZE, &cursor))
        return stop(reader, JITDUMP_NO_HEADER);
    uint32_t magic = cursor_u32(&cursor);
    struct jitdump_header header = {.version = cursor_u32(&cursor)};
    header.size = cursor_u32(&cursor);
    header.elf_machine = cursor_u32(&cursor);
    cursor_u32(&cursor);
    header.pid = cursor_u32(&cursor);
    cursor_u64(&cursor); /* a time, on whichever clock the producer liked */
    header.flags = cursor_u64(&cursor);
    if (__builtin_bswap32(magic) == JITDUMP_MAGIC)
        return stop(reader, JITDUMP_BIG_ENDIAN);
    if (magic != JITDUMP_MAGIC || header.size < JITDUMP_HEADER_SIZE ||
        header.size > bytes_left(reader))
        return stop(reader, JITDUMP_BAD_HEADER);
    reader->header = header;
    reader->offset = header.size;
    return true;
}

static bool parse_load(struct jitdump_reader *reader, struct cursor body,
                       struct jitdump_function *function, uint64_t *index)
{
    function->pid = cursor_u32(&body);
    cursor_bytes(&body, 12); /* tid, and the address once more */
    function->address = cursor_u64(&body);
    function->size = cursor_u64(&body);
    *index = cursor_u64(&body);
    const char *name = cursor_string(&body);
    if (body.failed || function->size > UINT64_MAX - function->address)
        return false;
    function->label = dialect_read(&reader->names, (struct span){name, strlen(name)});
    return true;
}

static bool take_load(struct jitdump_reader *reader, struct cursor body, uint64_t offset,
                      struct jitdump_function *function)
{
    struct loaded loaded = {.records = {.load = offset, .unwinding = reader->waiting_unwinding}};
    reader->waiting_unwinding = 0;
    if (!parse_load(reader, body, function, &loaded.index))
        return false;
    void *lines = NULL;
    g_hash_table_steal_extended(reader->waiting_lines, (void *)function->address, NULL, &lines);
    loaded.records.lines = function->label.has_wrong_lines ? 0 : (uintptr_t)lines;
    function->records = loaded.records;
    g_array_append_val(reader->loaded, loaded);
    return true;
}

/* Hardly any producer moves code, so loads are not indexed until one does. */
static const struct loaded *find_load(struct jitdump_reader *reader, uint64_t index)
{
    const struct loaded *all = (const void *)reader->loaded->data;
    for (; reader->indexed < reader->loaded->len; reader->indexed++)
        *id_table_slot(&reader->loaded_ids, all[reader->indexed].index, 0) = reader->indexed + 1;
    uint32_t id = id_table_get(&reader->loaded_ids, index, 0);
    return id ? &all[id - 1] : NULL;
}

static bool take_move(struct jitdump_reader *reader, struct cursor body,
                      struct jitdump_function *function)
{
    cursor_bytes(&body, 16); /* pid, tid, and the new address once more */
    uint64_t from = cursor_u64(&body), to = cursor_u64(&body);
    cursor_u64(&body); /* the size, which cannot change */
    uint64_t index = cursor_u64(&body);
    const struct loaded *loaded = body.failed ? NULL : find_load(reader, index);
    g_autoptr(GBytes) load =
        loaded ? jitdump_file_record(reader->file, loaded->records.load, JITDUMP_LOAD) : NULL;
    if (!load)
        return false;
    struct cursor original = cursor_of(load);
    if (!parse_load(reader, original, function, &index) || function->size > UINT64_MAX - to)
        return false;
    function->address = to;
    function->moved_from = from;
    function->records = loaded->records;
    return true;
}

/* Returns whether the record places a function. Types that we do not know are skipped. */
static bool take_record(struct jitdump_reader *reader, struct cursor record, uint64_t offset,
                        struct jitdump_function *function)
{
    uint32_t type = cursor_u32(&record);
    cursor_u32(&record);
    *function = (struct jitdump_function){.time = cursor_u64(&record)};
    if (type == JITDUMP_DEBUG_INFO)
        g_hash_table_insert(reader->waiting_lines, (void *)cursor_u64(&record), (void *)offset);
    if (type == JITDUMP_UNWINDING_INFO)
        reader->waiting_unwinding = offset;
    if (type != JITDUMP_LOAD && type != JITDUMP_MOVE)
        return false;
    bool is_good = type == JITDUMP_LOAD ? take_load(reader, record, offset, function)
                                        : take_move(reader, record, function);
    reader->malformed += !is_good;
    return is_good;
}

bool jitdump_next(struct jitdump_reader *reader, struct jitdump_function *function)
{
    if (!reader->header.size && !read_header(reader))
        return false;
    for (struct cursor record; look_ahead(reader, JITDUMP_RECORD_HEADER_SIZE, &record);) {
        cursor_u32(&record);
        uint64_t offset = reader->offset, size = cursor_u32(&record);
        if (size < JITDUMP_RECORD_HEADER_SIZE || size > LARGEST_RECORD)
            return stop(reader, JITDUMP_DAMAGED);
        if (!look_ahead(reader, size, &record))
            return false;
        reader->offset += size;
        if (take_record(reader, record, offset, function))
            return true;
    }
    return false;
}

/* Tools that take a file for text put U+FFFD in the place of bytes that are not UTF-8. */
static bool was_converted_as_text(const struct jitdump_reader *reader)
{
    g_autoptr(GBytes) header = jitdump_file_read(reader->file, 0, JITDUMP_HEADER_SIZE);
    return header && memmem(g_bytes_get_data(header, NULL), JITDUMP_HEADER_SIZE, "\xef\xbf\xbd", 3);
}

char *jitdump_describe_stop(const struct jitdump_reader *reader)
{
    switch (reader->stop) {
    case JITDUMP_AT_END:
        return NULL;
    case JITDUMP_NO_HEADER:
        return g_strdup("the jitdump is cut short inside its header; let the program run longer");
    case JITDUMP_BAD_HEADER:
        return g_strdup("the jitdump's header is damaged; have the program write it again");
    case JITDUMP_BIG_ENDIAN:
        return g_strdup(
            "the jitdump is from a big-endian machine, which jitscope does not support");
    default:
        break;
    }
    if (was_converted_as_text(reader))
        return g_strdup("the jitdump's records are damaged: it has been converted as UTF-8 text; "
                        "copy it again in binary mode");
    if (reader->stop == JITDUMP_TORN)
        return g_strdup_printf("the jitdump has a torn tail of %s bytes, which was skipped; its "
                               "program was still writing, or was killed",
                               TEXT_COUNT(bytes_left(reader)));
    return g_strdup_printf("the jitdump is damaged at byte %s, where a record has an impossible "
                           "size; the %s bytes from there were skipped",
                           TEXT_COUNT(reader->offset), TEXT_COUNT(bytes_left(reader)));
}

char **jitdump_describe_oddities(const struct jitdump_reader *reader)
{
    const struct jitdump_header *header = &reader->header;
    GPtrArray *lines = g_ptr_array_new();
    if (header->size && header->version != JITDUMP_VERSION)
        g_ptr_array_add(lines, g_strdup_printf("the jitdump claims version %u, and was read as "
                                               "version 1, the only one that is specified",
                                               header->version));
    if (header->flags & ~(uint64_t)KNOWN_FLAGS)
        g_ptr_array_add(lines, g_strdup_printf("the jitdump has unknown flags (0x%" PRIx64
                                               "), which were ignored",
                                               header->flags));
    if (reader->malformed)
        g_ptr_array_add(lines, g_strdup_printf("malformed records in the jitdump were skipped: %s",
                                               TEXT_COUNT(reader->malformed)));
    g_ptr_array_add(lines, NULL);
    return (char **)g_ptr_array_free(lines, false);
}
