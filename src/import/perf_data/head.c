#include "import/perf_data/head.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/binary/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "code/elf/parts.h"
#include "target/maps.h"

enum {
    MAGIC_SIZE = 8,
    PIPE_HEADER_SIZE = 16,
    SECTION_SIZE = 16,
    MAX_EVENTS = 4096,
    MISC_HAS_BUILD_ID_SIZE = 1 << 15,
    UPDATE_NAME = 2
};

enum head_record {
    RECORD_ATTRIBUTE = 64,
    RECORD_BUILD_ID = 67,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
};

enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_KERNEL_RELEASE = 4,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_COMMAND = 11,
    FEATURE_EVENTS = 12,
    FEATURE_FOLDER = 24,
    FEATURE_CLOCK = 29,
    FEATURE_WORDS = 4,
};

static bool starts_with(GBytes *content, const char *magic)
{
    return g_bytes_get_size(content) >= MAGIC_SIZE &&
           memcmp(g_bytes_get_data(content, NULL), magic, MAGIC_SIZE) == 0;
}

bool perf_data_has_magic(GBytes *content)
{
    return starts_with(content, "PERFILE2") || starts_with(content, "2ELIFREP") ||
           starts_with(content, "PERFFILE");
}

static const char *keep(struct perf_data_head *head, const char *text)
{
    g_autofree char *printable = text_printable(text, strlen(text));
    return g_string_chunk_insert_const(head->strings, printable);
}

static const char *read_text(struct perf_data_head *head, struct cursor *cursor)
{
    struct cursor padded = cursor_slice(cursor, cursor_u32(cursor));
    return keep(head, cursor_string(&padded));
}

static void add_event(struct perf_data_head *head, struct cursor attribute, struct cursor ids)
{
    if (head->events->len == MAX_EVENTS)
        return;
    /* Older and newer ones differ only in how many fields they have. */
    struct perf_data_event event = {0};
    memcpy(&event.attribute, attribute.next, MIN(cursor_left(&attribute), sizeof event.attribute));
    g_autofree char *name = g_strdup_printf("event-%u-%" PRIx64, event.attribute.type,
                                            (uint64_t)event.attribute.config);
    event.name = keep(head, name);
    g_array_append_val(head->events, event);
    while (cursor_left(&ids) >= sizeof(uint64_t))
        *id_table_slot(&head->event_ids, cursor_u64(&ids), 0) = head->events->len;
}

static void add_build_id(struct perf_data_head *head, uint16_t misc, struct cursor body)
{
    cursor_u32(&body); /* the machine */
    const uint8_t *id = cursor_bytes(&body, BUILD_ID_MAX);
    uint8_t size = cursor_u32(&body);
    const char *path = cursor_string(&body);
    if (body.failed)
        return;
    if (!(misc & MISC_HAS_BUILD_ID_SIZE))
        for (size = BUILD_ID_MAX; size > 0 && id[size - 1] == 0;)
            size--;
    if (size > 0)
        g_hash_table_insert(head->build_ids, g_strdup(path),
                            elf_format_build_id(id, MIN(size, BUILD_ID_MAX)));
}

static void read_build_ids(struct perf_data_head *head, struct cursor *section)
{
    while (cursor_left(section) > 0) {
        cursor_u32(section);
        uint16_t misc = cursor_u16(section);
        uint64_t size = cursor_u16(section) - sizeof(struct perf_event_header);
        add_build_id(head, misc, cursor_slice(section, size));
    }
}

static void read_command(struct perf_data_head *head, struct cursor *section)
{
    g_autoptr(GString) command = g_string_new(NULL);
    for (uint32_t left = cursor_u32(section); left > 0 && !section->failed; left--)
        g_string_append_printf(command, "%s%s", command->len ? " " : "", read_text(head, section));
    head->command = keep(head, command->str);
}

static void read_event_names(struct perf_data_head *head, struct cursor *section)
{
    uint32_t count = cursor_u32(section), attribute_size = cursor_u32(section);
    for (uint32_t i = 0; i < MIN(count, head->events->len); i++) {
        cursor_bytes(section, attribute_size);
        uint64_t id_count = cursor_u32(section);
        const char *name = read_text(head, section);
        cursor_bytes(section, id_count * sizeof(uint64_t));
        if (*name)
            perf_data_event(head, i)->name = name;
    }
}

static void read_feature(struct perf_data_head *head, uint64_t feature, struct cursor section)
{
    switch (feature) {
    case FEATURE_BUILD_IDS:
        read_build_ids(head, &section);
        break;
    case FEATURE_HOST:
        head->host = read_text(head, &section);
        break;
    case FEATURE_KERNEL_RELEASE:
        head->kernel_release = read_text(head, &section);
        break;
    case FEATURE_ARCHITECTURE:
        head->architecture = read_text(head, &section);
        break;
    case FEATURE_COMMAND:
        read_command(head, &section);
        break;
    case FEATURE_EVENTS:
        read_event_names(head, &section);
        break;
    case FEATURE_CLOCK:
        cursor_u64(&section); /* a version, and which clock */
        head->date_offset = cursor_u64(&section);
        head->date_offset -= cursor_u64(&section);
        break;
    default:
        break;
    }
}

static void update_event(struct perf_data_head *head, struct cursor body)
{
    uint64_t what = cursor_u64(&body);
    uint32_t id = id_table_get(&head->event_ids, cursor_u64(&body), 0);
    const char *name = cursor_string(&body);
    if (what == UPDATE_NAME && id && *name)
        perf_data_event(head, id - 1)->name = keep(head, name);
}

void perf_data_head_add(struct perf_data_head *head, struct perf_event_header header,
                        struct cursor body)
{
    struct cursor peek = body;
    uint64_t first_word = cursor_u64(&peek);
    if (header.type == RECORD_ATTRIBUTE) {
        struct cursor attribute = cursor_slice(&body, first_word >> 32);
        add_event(head, attribute, body);
    } else if (header.type == RECORD_BUILD_ID) {
        add_build_id(head, header.misc, body);
    } else if (header.type == RECORD_EVENT_UPDATE) {
        update_event(head, body);
    } else if (header.type == RECORD_FEATURE) {
        read_feature(head, first_word, peek);
    }
}

/* The part of the file that the next offset and size point at. */
static struct cursor read_section(struct cursor file, struct cursor *pointer)
{
    cursor_bytes(&file, cursor_u64(pointer));
    return cursor_slice(&file, cursor_u64(pointer));
}

/* A section for each feature follows the records. */
static bool read_features(struct perf_data_head *head, struct cursor file, struct cursor bits,
                          struct cursor sections, GError **error)
{
    for (uint64_t word = 0; word < FEATURE_WORDS; word++) {
        for (uint64_t left = cursor_u64(&bits); left; left &= left - 1) {
            uint64_t feature = 64 * word + __builtin_ctzll(left);
            if (feature == FEATURE_FOLDER)
                return error_set(error, "its samples lie in other files; record without --threads");
            struct cursor section = read_section(file, &sections);
            head->is_unfinished |= sections.failed || section.failed;
            read_feature(head, feature, section);
        }
    }
    return true;
}

static bool read_file_head(struct perf_data_head *head, struct cursor file, struct cursor fields,
                           GError **error)
{
    uint64_t entry_size = cursor_u64(&fields);
    struct cursor entries = read_section(file, &fields);
    while (entry_size > SECTION_SIZE && cursor_left(&entries) >= entry_size) {
        struct cursor attribute = cursor_slice(&entries, entry_size - SECTION_SIZE);
        add_event(head, attribute, read_section(file, &entries));
    }
    struct cursor rest = file;
    cursor_bytes(&rest, cursor_u64(&fields));
    uint64_t size = cursor_u64(&fields);
    if (head->events->len == 0 || rest.failed || fields.failed)
        return error_set(error, "its header is cut short or damaged; copy or record it again");
    head->is_unfinished = size == 0 || size > cursor_left(&rest);
    head->records = head->is_unfinished ? rest : cursor_slice(&rest, size);
    cursor_bytes(&fields, SECTION_SIZE); /* no longer used */
    return head->is_unfinished || read_features(head, file, fields, rest, error);
}

bool perf_data_head_read(struct perf_data_head *head, GBytes *content, GError **error)
{
    *head = (struct perf_data_head){
        .events = g_array_new(false, false, sizeof(struct perf_data_event)),
        .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .strings = g_string_chunk_new(1 << 10),
    };
    head->host = head->kernel_release = head->architecture = head->command = "";
    if (!starts_with(content, "PERFILE2"))
        return error_set(error, "it is from a big-endian machine or a perf older than 3.4; "
                                "fold the output of 'perf script' instead");
    struct cursor file = cursor_of(content);
    struct cursor fields = file;
    cursor_bytes(&fields, MAGIC_SIZE);
    if (cursor_u64(&fields) != PIPE_HEADER_SIZE)
        return read_file_head(head, file, fields, error);
    head->records = fields;
    return true;
}

void perf_data_head_clear(struct perf_data_head *head)
{
    g_array_unref(head->events);
    id_table_clear(&head->event_ids);
    g_hash_table_unref(head->build_ids);
    g_string_chunk_free(head->strings);
}

bool perf_data_is_from_here(const struct perf_data_head *head)
{
    struct utsname here;
    return uname(&here) == 0 && g_str_equal(head->host, here.nodename) &&
           g_str_equal(head->kernel_release, here.release);
}
