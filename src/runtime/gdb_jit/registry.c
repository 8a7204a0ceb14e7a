#include "runtime/gdb_jit/registry.h"

#include <string.h>

#include "base/clock.h"

enum {
    MAX_ENTRIES = 1 << 20,
    MAX_OBJECT_BYTES = 256 << 20,
    MAX_HELD_BYTES = 2000 << 20,
};

/* `struct jit_code_entry`, as it lies in the process. */
struct entry {
    uint64_t next, previous, image, size;
};

struct known_entry {
    uint64_t image, size;
    struct gdb_jit_object *object; /* NULL if it is of no use to us */
    uint64_t seen, last_scan;
};

struct gdb_jit_registry {
    struct target target;
    uint64_t address;
    struct gdb_jit_descriptor descriptor;
    GHashTable *known; /* by the entry's address */
    uint64_t scan_count;
    uint64_t held_bytes;
};

struct scan {
    struct gdb_jit_registry *registry;
    GArray *removals;
    GArray *additions; /* the newest first */
    bool is_among_old; /* an entry has been found unchanged */
};

bool gdb_jit_descriptor_read(const struct target *target, uint64_t address,
                             struct gdb_jit_descriptor *descriptor)
{
    return target_read(target, address, descriptor, sizeof *descriptor) && descriptor->version == 1;
}

static void free_known(void *known)
{
    gdb_jit_object_release(((struct known_entry *)known)->object);
    g_free(known);
}

struct gdb_jit_registry *gdb_jit_registry_create(const struct target *target, uint64_t descriptor)
{
    struct gdb_jit_registry *registry = g_new(struct gdb_jit_registry, 1);
    *registry = (struct gdb_jit_registry){
        *target, descriptor, .known = g_hash_table_new_full(NULL, NULL, NULL, free_known)};
    return registry;
}

void gdb_jit_registry_destroy(struct gdb_jit_registry *registry)
{
    g_hash_table_unref(registry->known);
    g_free(registry);
}

static void clear_change(void *change)
{
    gdb_jit_object_release(((struct gdb_jit_change *)change)->object);
}

GArray *gdb_jit_changes_create(void)
{
    GArray *changes = g_array_new(false, false, sizeof(struct gdb_jit_change));
    g_array_set_clear_func(changes, clear_change);
    return changes;
}

bool gdb_jit_registry_has_moved(const struct gdb_jit_registry *registry)
{
    struct gdb_jit_descriptor now;
    return gdb_jit_descriptor_read(&registry->target, registry->address, &now) &&
           memcmp(&now, &registry->descriptor, sizeof now) != 0;
}

static bool read_entry(const struct gdb_jit_registry *registry, uint64_t address,
                       struct entry *entry)
{
    return target_read(&registry->target, address, entry, sizeof *entry);
}

static GBytes *read_image(const struct gdb_jit_registry *registry, const struct entry *entry)
{
    char magic[SELFMAG];
    if (entry->size < sizeof(Elf64_Ehdr) || entry->size > MAX_OBJECT_BYTES ||
        !target_read(&registry->target, entry->image, magic, sizeof magic) ||
        memcmp(magic, ELFMAG, sizeof magic) != 0)
        return NULL;
    g_autofree void *bytes = g_malloc(entry->size);
    return target_read(&registry->target, entry->image, bytes, entry->size)
               ? g_bytes_new_take(g_steal_pointer(&bytes), entry->size)
               : NULL;
}

static bool has_image(const struct gdb_jit_registry *registry, const struct entry *entry,
                      GBytes *image)
{
    g_autoptr(GBytes) now = read_image(registry, entry);
    return now && g_bytes_equal(now, image);
}

/* Whether the entry is still in the list. Not every JIT keeps the links that point back. */
static bool is_listed(const struct gdb_jit_registry *registry, uint64_t address,
                      const struct entry *was, uint64_t reached_from)
{
    struct gdb_jit_descriptor descriptor;
    struct entry now, before;
    if (!read_entry(registry, address, &now) || now.image != was->image || now.size != was->size ||
        !gdb_jit_descriptor_read(&registry->target, registry->address, &descriptor))
        return false;
    return descriptor.first_entry == address ||
           (read_entry(registry, now.previous ?: reached_from, &before) && before.next == address);
}

static void note_removal(struct scan *scan, struct known_entry *known)
{
    scan->registry->held_bytes -= known->object ? known->size : 0;
    struct gdb_jit_change change = {g_steal_pointer(&known->object), .is_removal = true,
                                    .seen = known->seen};
    g_array_append_val(scan->removals, change);
}

static void remove_entry(struct scan *scan, uint64_t address)
{
    struct known_entry *known = g_hash_table_lookup(scan->registry->known, (void *)address);
    if (known) {
        note_removal(scan, known);
        g_hash_table_remove(scan->registry->known, (void *)address);
    }
}

/* A copy counts only if the entry outlasted the copying. Returns false if it did not. */
static bool add_entry(struct scan *scan, uint64_t address, const struct entry *entry,
                      uint64_t reached_from)
{
    struct gdb_jit_registry *registry = scan->registry;
    g_autoptr(GBytes) image =
        registry->held_bytes < MAX_HELD_BYTES ? read_image(registry, entry) : NULL;
    AUTO(gdb_jit_object) object = image ? gdb_jit_object_create(&registry->target, image) : NULL;
    uint64_t seen = clock_now();
    if ((image && !has_image(registry, entry, image)) ||
        !is_listed(registry, address, entry, reached_from))
        return false;

    struct known_entry known = {entry->image, entry->size, .seen = seen,
                                .last_scan = registry->scan_count};
    if (object) {
        known.object = gdb_jit_object_retain(object);
        registry->held_bytes += entry->size;
    }
    g_hash_table_insert(registry->known, (void *)address, g_memdup2(&known, sizeof known));
    g_array_append_vals(scan->additions,
                        &(struct gdb_jit_change){g_steal_pointer(&object), .seen = seen}, 1);
    return true;
}

/*
 * Allocators give a new entry and its image the very addresses of those just freed. New entries
 * come first in the list, so contents are compared up to the first that is unchanged.
 */
static bool is_unchanged(struct scan *scan, const struct known_entry *known,
                         const struct entry *entry)
{
    if (!known || known->image != entry->image || known->size != entry->size)
        return false;
    if (!scan->is_among_old && known->object)
        scan->is_among_old = has_image(scan->registry, entry, known->object->image);
    return scan->is_among_old || !known->object;
}

static gboolean remove_if_unseen(G_GNUC_UNUSED void *address, void *value, void *context)
{
    struct scan *scan = context;
    struct known_entry *known = value;
    if (known->last_scan == scan->registry->scan_count)
        return false;
    note_removal(scan, known);
    return true;
}

static enum gdb_jit_scan walk_list(struct scan *scan, size_t expected)
{
    struct gdb_jit_registry *registry = scan->registry;
    uint64_t address = registry->descriptor.first_entry, reached_from = 0;
    for (size_t count = 0; address; count++) {
        struct known_entry *known = g_hash_table_lookup(registry->known, (void *)address);
        if (known && scan->removals->len + scan->additions->len == expected)
            return GDB_JIT_SCAN_WHOLE;
        struct entry entry;
        bool is_cycle = known && known->last_scan == registry->scan_count;
        if (is_cycle || count == MAX_ENTRIES || !read_entry(registry, address, &entry))
            return GDB_JIT_SCAN_BROKEN;
        if (is_unchanged(scan, known, &entry)) {
            known->last_scan = registry->scan_count;
        } else {
            remove_entry(scan, address);
            if (!add_entry(scan, address, &entry, reached_from))
                return GDB_JIT_SCAN_BROKEN;
        }
        reached_from = address;
        address = entry.next;
    }
    /* An entry that was freed under us may have led out of the list. */
    if (gdb_jit_registry_has_moved(registry))
        return GDB_JIT_SCAN_TORN;
    g_hash_table_foreach_remove(registry->known, remove_if_unseen, scan);
    return GDB_JIT_SCAN_WHOLE;
}

/* Whether the descriptor shows that an entry we know has left, even if its like is back. */
static bool relevant_entry_has_left(const struct gdb_jit_registry *registry,
                                    const struct gdb_jit_forecast *forecast)
{
    const struct gdb_jit_descriptor *descriptor = &registry->descriptor;
    const struct known_entry *known =
        g_hash_table_lookup(registry->known, (void *)descriptor->relevant_entry);
    if (descriptor->action == GDB_JIT_UNREGISTER)
        return descriptor->relevant_entry != descriptor->first_entry;
    return descriptor->action == GDB_JIT_REGISTER && known &&
           known->seen < forecast->last_hit_but_one;
}

enum gdb_jit_scan gdb_jit_registry_scan(struct gdb_jit_registry *registry,
                                        const struct gdb_jit_forecast *forecast, GArray *changes)
{
    struct gdb_jit_descriptor descriptor;
    if (!gdb_jit_descriptor_read(&registry->target, registry->address, &descriptor))
        return GDB_JIT_SCAN_FAILED;
    registry->descriptor = descriptor;
    registry->scan_count++;
    g_autoptr(GArray) removals = g_array_new(false, false, sizeof(struct gdb_jit_change));
    g_autoptr(GArray) additions = g_array_new(false, false, sizeof(struct gdb_jit_change));
    struct scan scan = {registry, removals, additions, false};
    if (forecast && relevant_entry_has_left(registry, forecast))
        remove_entry(&scan, descriptor.relevant_entry);
    enum gdb_jit_scan result = walk_list(&scan, forecast ? forecast->changes : SIZE_MAX);
    if (result == GDB_JIT_SCAN_BROKEN && gdb_jit_registry_has_moved(registry))
        result = GDB_JIT_SCAN_TORN;
    if (result == GDB_JIT_SCAN_BROKEN &&
        !gdb_jit_descriptor_read(&registry->target, registry->address, &descriptor))
        result = GDB_JIT_SCAN_FAILED;

    g_array_append_vals(changes, removals->data, removals->len);
    for (size_t i = additions->len; i-- > 0;)
        g_array_append_vals(changes, &g_array_index(additions, struct gdb_jit_change, i), 1);
    return result;
}

void gdb_jit_registry_forget(struct gdb_jit_registry *registry, GArray *changes)
{
    registry->scan_count++;
    g_hash_table_foreach_remove(registry->known, remove_if_unseen,
                                &(struct scan){registry, .removals = changes});
}
