#include "runtime/registry/journal.h"

#include "base/files/file.h"

#define LARGEST_CAPACITY (UINT64_C(256) << 20)

/* Not mapped, because its owner could shrink it under us. */
static size_t read_file(void *fd, uint64_t offset, void *buffer, size_t size)
{
    return file_read_at(GPOINTER_TO_INT(fd), buffer, size, offset);
}

struct memory registry_journal_file(int fd)
{
    return (struct memory){read_file, GINT_TO_POINTER(fd)};
}

static bool read_part(const struct registry_journal *journal, uint64_t offset, void *buffer,
                      size_t size)
{
    return !size || memory_read(journal->memory, journal->address + offset, buffer, size) == size;
}

bool registry_journal_open(struct registry_journal *journal, struct memory memory, uint64_t address)
{
    *journal = (struct registry_journal){memory, .address = address};
    const struct jitscope_journal *header = &journal->header;
    return read_part(journal, 0, &journal->header, sizeof *header) &&
           header->magic == JITSCOPE_JOURNAL_MAGIC &&
           header->version == JITSCOPE_REGISTRY_VERSION && header->capacity &&
           header->capacity <= LARGEST_CAPACITY;
}

/* In memory, a later journal may have taken the address. */
static bool read_progress(const struct registry_journal *journal, struct jitscope_journal *now)
{
    return journal->memory.read && read_part(journal, 0, now, sizeof *now) &&
           now->start_time == journal->header.start_time;
}

static bool copy_entries(const struct registry_journal *journal, uint64_t start, uint64_t size,
                         GByteArray *entries)
{
    uint64_t capacity = journal->header.capacity, ring = journal->header.ring_offset;
    if (size > capacity)
        return false;
    g_byte_array_set_size(entries, size);
    uint64_t before_end = MIN(size, capacity - start % capacity);
    struct jitscope_journal after;
    return read_part(journal, ring + start % capacity, entries->data, before_end) &&
           read_part(journal, ring, entries->data + before_end, size - before_end) &&
           read_progress(journal, &after) && after.claimed - start <= capacity;
}

uint64_t registry_journal_take(struct registry_journal *journal, GByteArray *entries)
{
    g_byte_array_set_size(entries, 0);
    struct jitscope_journal now;
    uint64_t start = journal->position;
    if (!read_progress(journal, &now) || now.written == start)
        return 0;
    journal->position = now.written;
    if (copy_entries(journal, start, now.written - start, entries))
        return 0;
    g_byte_array_set_size(entries, 0);
    return now.sequence;
}
