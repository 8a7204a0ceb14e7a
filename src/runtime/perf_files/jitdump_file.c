/* Random access to a dump: its records, and a function's bytes and unwind table. */
#include "base/binary/bytes.h"
#include "base/binary/cursor.h"
#include "base/files/file.h"
#include "runtime/perf_files/jitdump.h"

static struct jitdump_file *create(GBytes *content, int fd)
{
    struct jitdump_file *file = g_atomic_rc_box_new(struct jitdump_file);
    *file = (struct jitdump_file){content, fd};
    return file;
}

struct jitdump_file *jitdump_file_from_bytes(GBytes *content)
{
    return create(g_bytes_ref(content), -1);
}

struct jitdump_file *jitdump_file_from_fd(int fd)
{
    return create(NULL, fd);
}

struct jitdump_file *jitdump_file_retain(struct jitdump_file *file)
{
    return g_atomic_rc_box_acquire(file);
}

static void clear(void *pointer)
{
    struct jitdump_file *file = pointer;
    g_clear_pointer(&file->content, g_bytes_unref);
    file_close(&file->fd);
}

void jitdump_file_release(struct jitdump_file *file)
{
    if (file)
        g_atomic_rc_box_release_full(file, clear);
}

GBytes *jitdump_file_read(const struct jitdump_file *file, uint64_t offset, uint64_t size)
{
    if (file->content) {
        size_t total = g_bytes_get_size(file->content);
        bool fits = offset <= total && size <= total - offset;
        return fits ? g_bytes_new_from_bytes(file->content, offset, size) : NULL;
    }
    /* A mapping would be cheaper, but would kill us if the producer cut the file short. */
    g_autofree void *bytes = g_try_malloc(size);
    if (!bytes || file_read_at(file->fd, bytes, size, offset) < size)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

GBytes *jitdump_file_record(const struct jitdump_file *file, uint64_t offset,
                            enum jitdump_record_type type)
{
    uint32_t header[2] = {0}; /* type and size */
    if (!offset)
        return NULL;
    size_t held_size = 0;
    const char *held = file->content ? g_bytes_get_data(file->content, &held_size) : NULL;
    if (offset < held_size && held_size - offset >= sizeof header)
        memcpy(header, held + offset, sizeof header);
    else
        file_read_at(file->fd, header, sizeof header, offset);
    if (header[0] != type || header[1] <= JITDUMP_RECORD_HEADER_SIZE)
        return NULL;
    return jitdump_file_read(file, offset + JITDUMP_RECORD_HEADER_SIZE,
                             header[1] - JITDUMP_RECORD_HEADER_SIZE);
}

GBytes *jitdump_read_bytes(const struct jitdump_file *file, const struct jitdump_records *records)
{
    g_autoptr(GBytes) record = jitdump_file_record(file, records->load, JITDUMP_LOAD);
    if (!record)
        return NULL;
    const uint8_t *start = g_bytes_get_data(record, NULL);
    struct cursor cursor = cursor_over(start, g_bytes_get_size(record));
    cursor_bytes(&cursor, 24); /* pid, tid and two addresses */
    uint64_t size = cursor_u64(&cursor);
    cursor_u64(&cursor); /* index */
    cursor_string(&cursor);
    const uint8_t *bytes = cursor_bytes(&cursor, size);
    if (!bytes || size == 0 || size > CODE_MAX_BYTES)
        return NULL;
    /* Julia announces code before it has copied it into place. */
    bool is_blank = bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
    return is_blank ? NULL : g_bytes_new_from_bytes(record, bytes - start, size);
}

struct cfi *jitdump_read_cfi(const struct jitdump_file *file, const struct jitdump_records *records,
                             uint64_t address, uint64_t size, const struct arch *arch)
{
    g_autoptr(GBytes) record =
        jitdump_file_record(file, records->unwinding, JITDUMP_UNWINDING_INFO);
    if (!record)
        return NULL;
    struct cursor cursor = cursor_of(record);
    uint64_t data_size = cursor_u64(&cursor), header_size = cursor_u64(&cursor);
    cursor_u64(&cursor); /* how much of it is mapped */
    struct cursor data = cursor_slice(&cursor, data_size);
    if (data.failed || header_size > data_size)
        return cfi_create_damaged();
    if (header_size == data_size)
        return NULL;

    /*
     * The specification puts .eh_frame_hdr first; producers and perf put it last. It starts with
     * its version, 1, where .eh_frame starts with an even length.
     */
    uint64_t skipped = data.next[0] == 1 ? header_size : 0;
    uint64_t placed_at = address + (size + 7) / 8 * 8;
    return cfi_from_eh_frame(data.next + skipped, data_size - header_size, placed_at + skipped,
                             arch);
}
