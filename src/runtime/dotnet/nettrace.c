#include "runtime/dotnet/nettrace.h"

#include "base/binary/cursor.h"

#define MAGIC "Nettrace\x14\0\0\0!FastSerialization.1"

enum {
    TAG_NULL = 1,
    TAG_BEGIN = 5,
    TAG_END = 6,
    TRACE_SIZE = 48,
    LONGEST_TYPE = 64,
    LARGEST_BLOCK = 16 << 20,
    GUID_SIZE = 16,
    BLOCK_IS_COMPRESSED = 1,
    METHOD_LOADED = 143,
    METHOD_LISTED = 144,
};

/* The fields that an event's header has. The others are as in the one before. */
enum {
    HAS_METADATA = 1 << 0,
    HAS_SEQUENCE = 1 << 1,
    HAS_THREAD = 1 << 2,
    HAS_STACK = 1 << 3,
    HAS_ACTIVITY = 1 << 4,
    HAS_RELATED_ACTIVITY = 1 << 5,
    HAS_SIZE = 1 << 7,
};

struct event {
    uint64_t metadata, time, size;
};

static char *read_text(struct cursor *payload)
{
    g_autoptr(GArray) units = g_array_new(true, false, sizeof(gunichar2));
    for (gunichar2 unit; (unit = cursor_u16(payload));)
        g_array_append_val(units, unit);
    return g_utf16_to_utf8((gunichar2 *)units->data, -1, NULL, NULL, NULL) ?: g_strdup("?");
}

static void read_metadata(struct nettrace_reader *reader, struct cursor payload)
{
    uint32_t id = cursor_u32(&payload);
    g_autofree char *provider = read_text(&payload);
    uint32_t kind = cursor_u32(&payload);
    bool is_wanted =
        (kind == METHOD_LOADED && g_str_equal(provider, "Microsoft-Windows-DotNETRuntime")) ||
        (kind == METHOD_LISTED && g_str_equal(provider, "Microsoft-Windows-DotNETRuntimeRundown"));
    if (is_wanted && id < NETTRACE_MOST_KINDS)
        reader->kinds[id] = kind;
}

static void read_method(const struct nettrace_reader *reader, struct cursor payload, uint64_t time)
{
    struct nettrace_method method = {.time = time};
    cursor_bytes(&payload, 2 * sizeof(uint64_t)); /* its id and its module's */
    method.address = cursor_u64(&payload);
    method.size = cursor_u32(&payload);
    cursor_u32(&payload); /* its token */
    method.flags = cursor_u32(&payload);
    g_autofree char *type = read_text(&payload);
    g_autofree char *name = read_text(&payload);
    g_autofree char *signature = read_text(&payload);
    method.type = type;
    method.name = name;
    method.signature = signature;
    if (!payload.failed)
        reader->visit(reader->context, &method);
}

static void read_header(struct cursor *block, struct event *event)
{
    uint8_t flags = cursor_u8(block);
    if (flags & HAS_METADATA)
        event->metadata = cursor_uleb(block);
    int skipped = 3 * !!(flags & HAS_SEQUENCE) + !!(flags & HAS_THREAD) + !!(flags & HAS_STACK);
    while (skipped-- > 0)
        cursor_uleb(block);
    event->time += cursor_uleb(block);
    cursor_bytes(block, flags & HAS_ACTIVITY ? GUID_SIZE : 0);
    cursor_bytes(block, flags & HAS_RELATED_ACTIVITY ? GUID_SIZE : 0);
    if (flags & HAS_SIZE)
        event->size = cursor_uleb(block);
}

static bool read_events(struct nettrace_reader *reader, struct cursor block)
{
    uint16_t header_size = cursor_u16(&block), flags = cursor_u16(&block);
    cursor_bytes(&block, header_size - 2 * sizeof(uint16_t));
    for (struct event event = {0}; flags & BLOCK_IS_COMPRESSED && cursor_left(&block);) {
        read_header(&block, &event);
        struct cursor payload = cursor_slice(&block, event.size);
        uint8_t kind = event.metadata < NETTRACE_MOST_KINDS ? reader->kinds[event.metadata] : 0;
        if (event.metadata == 0)
            read_metadata(reader, payload);
        else if (kind)
            read_method(reader, payload, kind == METHOD_LOADED ? event.time : 0);
    }
    return !block.failed && !cursor_left(&block);
}

static bool is_text(struct cursor bytes, const char *text)
{
    return cursor_left(&bytes) == strlen(text) && memcmp(bytes.next, text, strlen(text)) == 0;
}

/* These two return false for damage. The cursor fails if more bytes are needed. */
static bool read_magic(struct cursor *stream)
{
    const uint8_t *magic = cursor_bytes(stream, sizeof MAGIC - 1);
    return !magic || memcmp(magic, MAGIC, sizeof MAGIC - 1) == 0;
}

static bool read_object(struct nettrace_reader *reader, struct cursor *stream)
{
    const uint8_t *start = stream->next;
    uint8_t tag = cursor_u8(stream);
    if (tag != TAG_BEGIN) {
        reader->state = NETTRACE_ENDED;
        return tag == TAG_NULL;
    }
    cursor_bytes(stream, 2 + 2 * sizeof(uint32_t)); /* its type's tags and versions */
    uint32_t length = cursor_u32(stream), size = TRACE_SIZE;
    struct cursor type = cursor_slice(stream, length);
    cursor_u8(stream);
    if (!is_text(type, "Trace")) {
        size = cursor_u32(stream);
        cursor_bytes(stream, -(reader->position + (stream->next - start)) % sizeof(uint32_t));
    }
    struct cursor block = cursor_slice(stream, size);
    if (cursor_u8(stream) != TAG_END)
        return stream->failed && length <= LONGEST_TYPE && size <= LARGEST_BLOCK;
    return !(is_text(type, "EventBlock") || is_text(type, "MetadataBlock")) ||
           read_events(reader, block);
}

size_t nettrace_read(struct nettrace_reader *reader, const uint8_t *bytes, size_t size)
{
    size_t used = 0;
    while (reader->state == NETTRACE_OPEN && used < size) {
        struct cursor rest = cursor_over(bytes + used, size - used);
        if (!(reader->position ? read_object(reader, &rest) : read_magic(&rest)))
            reader->state = NETTRACE_DAMAGED;
        if (rest.failed)
            break;
        reader->position += rest.next - (bytes + used);
        used = rest.next - bytes;
    }
    return used;
}
