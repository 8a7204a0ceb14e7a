#include "code/address_space.h"

#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    FOUND_PLACES = 2048,
    WINDOW_SIZE = 16384,
    MAX_WINDOW_REFRESHES = 64,
    RECHECK_INTERVAL = 13, /* a prime, so that each frame of a stack has its turn */
};

struct found_place {
    uint64_t address, change_count;
    struct place place;
};

static void clear_mapping(void *pointer)
{
    struct mapping *mapping = pointer;
    image_release(mapping->elf);
    g_free(mapping->path);
}

static void release_mapping(void *mapping)
{
    g_atomic_rc_box_release_full(mapping, clear_mapping);
}

/* GLib's boxes do not tell their count, which copying on write needs. */
struct counted_ranges {
    struct shared_ranges ranges;
    gatomicrefcount holders;
};

static struct shared_ranges *share(struct range_map *map)
{
    struct counted_ranges *counted = g_new(struct counted_ranges, 1);
    counted->ranges.map = map;
    g_atomic_ref_count_init(&counted->holders);
    return &counted->ranges;
}

static struct shared_ranges *hold(struct shared_ranges *ranges)
{
    g_atomic_ref_count_inc(&((struct counted_ranges *)ranges)->holders);
    return ranges;
}

void shared_ranges_release(struct shared_ranges *ranges)
{
    if (ranges && g_atomic_ref_count_dec(&((struct counted_ranges *)ranges)->holders)) {
        range_map_destroy(ranges->map);
        g_free(ranges);
    }
}

static struct range_map *for_writing(struct shared_ranges **ranges)
{
    if (!g_atomic_ref_count_compare(&((struct counted_ranges *)*ranges)->holders, 1)) {
        struct shared_ranges *own = share(range_map_copy((*ranges)->map));
        shared_ranges_release(*ranges);
        *ranges = own;
    }
    return (*ranges)->map;
}

static void init(struct address_space *space, const struct target *target,
                 struct shared_ranges *mappings, struct shared_ranges *codes)
{
    *space = (struct address_space){
        .target = target,
        .mappings = mappings,
        .codes = codes,
        .windows = range_map_create(image_retain, image_release),
        .displaced = g_ptr_array_new_with_free_func(image_release),
    };
}

void address_space_init(struct address_space *space, const struct target *target)
{
    init(space, target, share(range_map_create(g_atomic_rc_box_acquire, release_mapping)),
         share(range_map_create(image_retain, image_release)));
}

void address_space_init_fork(struct address_space *space, const struct target *target,
                             const struct address_space *parent)
{
    init(space, target, hold(parent->mappings), hold(parent->codes));
    space->keeps_frame_pointer = parent->keeps_frame_pointer;
    space->runtime_file = parent->runtime_file;
}

void address_space_clear(struct address_space *space)
{
    shared_ranges_release(space->mappings);
    shared_ranges_release(space->codes);
    range_map_destroy(space->windows);
    g_ptr_array_unref(space->displaced);
    g_free(space->found);
    g_free(space->first_damaged);
    g_free(space->first_wrong_frame);
}

static void displace(struct address_space *space, const struct range_map *map, uint64_t start,
                     uint64_t end)
{
    for (const struct range *range = range_map_next(map, start); range && range->start < end;
         range = range_map_next(map, range->end))
        g_ptr_array_add(space->displaced, image_retain(range->value));
}

void address_space_collect(struct address_space *space)
{
    if (space->displaced->len > 0)
        g_ptr_array_set_size(space->displaced, 0);
}

/*
 * A loader maps a file's whole span as code, and we do not hear what it then unmaps. Where segments
 * are aligned to 64 KiB, that leaves holes, which a JIT may get.
 */
static uint64_t end_of_code(const struct elf_image *elf, uint64_t start)
{
    uint64_t end = start + 1, page = getpagesize();
    for (size_t i = 0; i < elf->loads->len; i++) {
        const GElf_Phdr *load = &g_array_index(elf->loads, GElf_Phdr, i);
        if (load->p_flags & PF_X)
            end = MAX(end, load->p_vaddr + load->p_memsz);
    }
    return (end + page - 1) / page * page;
}

const struct mapping *address_space_map(struct address_space *space, const struct map_entry *entry,
                                        struct elf_image *elf)
{
    struct mapping *mapping = g_atomic_rc_box_new0(struct mapping);
    mapping->start = entry->start;
    uint64_t address, end = entry->end;
    if (elf && elf_image_address_of(elf, entry->file_offset, entry->end - entry->start, &address)) {
        mapping->elf = image_retain(elf);
        mapping->bias = entry->start - address;
        uint64_t size = end_of_code(elf, address) - address;
        if (size > 0 && size < end - entry->start)
            end = entry->start + size;
    } else if (map_entry_is_file(entry)) {
        mapping->path = map_entry_plain_path(entry);
    }
    space->change_count++;
    range_map_insert(for_writing(&space->mappings), entry->start, end, mapping);
    release_mapping(mapping);
    return address_space_mapping(space, entry->start);
}

const struct mapping *address_space_mapping(const struct address_space *space, uint64_t address)
{
    const struct range *range = range_map_find(space->mappings->map, address);
    return range ? range->value : NULL;
}

struct shared_ranges *address_space_share_mappings(const struct address_space *space)
{
    return hold(space->mappings);
}

void address_space_place(struct address_space *space, uint64_t start, uint64_t end,
                         struct code *code)
{
    /* New code in fresh memory, which is most of it, spoils no earlier answer. */
    size_t displaced = space->displaced->len;
    displace(space, space->codes->map, start, end);
    const struct range *region = range_map_find(space->mappings->map, start);
    bool is_in_plain_memory =
        region && region->end >= end && !((const struct mapping *)region->value)->elf;
    space->change_count += !is_in_plain_memory || space->displaced->len > displaced;
    if (code)
        range_map_insert(for_writing(&space->codes), start, end, code);
    else
        range_map_remove(for_writing(&space->codes), start, end);
}

struct code *address_space_code(const struct address_space *space, uint64_t address)
{
    const struct range *range = range_map_find(space->codes->map, address);
    return range ? range->value : NULL;
}

bool address_space_find(const struct address_space *space, uint64_t address, struct place *place)
{
    struct code *code = address_space_code(space, address);
    if (code) {
        *place = (struct place){&code->image, address};
        return true;
    }
    const struct mapping *mapping = address_space_mapping(space, address);
    if (!mapping || !mapping->elf)
        return false;
    *place = (struct place){&mapping->elf->image, address - mapping->bias};
    return true;
}

bool address_space_find_again(struct address_space *space, uint64_t address, struct place *place)
{
    if (!space->found)
        space->found = g_new0(struct found_place, FOUND_PLACES);
    struct found_place *found = &space->found[(address ^ address >> 11) % FOUND_PLACES];
    if (found->address != address || found->change_count != space->change_count ||
        !found->place.image) {
        if (!address_space_find(space, address, &found->place))
            return false;
        found->address = address;
        found->change_count = space->change_count;
    }
    *place = found->place;
    return true;
}

void address_space_note_damage(struct address_space *space, struct image *image, struct cfi *table)
{
    if (cfi_claim_damage(table) && space->damaged_tables++ == 0)
        space->first_damaged =
            g_strdup(code_of(image) ? code_of(image)->function.name : elf_image_of(image)->path);
}

void address_space_note_wrong_frame(struct address_space *space, const struct code *code)
{
    if (!space->first_wrong_frame)
        space->first_wrong_frame = g_strdup(code->function.name);
}

static size_t read_kept(const struct code *code, uint64_t address, void *buffer, size_t size)
{
    size_t kept = 0;
    const uint8_t *bytes = code->bytes ? g_bytes_get_data(code->bytes, &kept) : NULL;
    uint64_t offset = address - code->address;
    if (offset >= kept)
        return 0;
    size = MIN(size, kept - offset);
    memcpy(buffer, bytes + offset, size);
    return size;
}

/*
 * A JIT goes on filling its region, so look again at each address that is new to us. It may also
 * put a function where another was, so now and then look again at the rest.
 */
static bool is_stale(struct address_space *space, struct code *window, uint64_t address)
{
    if (space->window_refreshes == MAX_WINDOW_REFRESHES || space->keeps_frame_pointer)
        return false;
    bool is_familiar = id_table_get(&window->image.site_ids, address, false) ||
                       id_table_get(&window->image.site_ids, address, true);
    if (is_familiar && ++space->familiar_visits % RECHECK_INTERVAL != 0)
        return false;
    uint8_t kept[16], live[sizeof kept];
    size_t size = read_kept(window, address, kept, sizeof kept);
    bool stale = target_read(space->target, address, live, size) && memcmp(kept, live, size) != 0;
    space->window_refreshes += stale;
    return stale;
}

static char *name_region(const struct mapping *mapping)
{
    if (!mapping)
        return g_strdup("[unknown]");
    if (mapping->path) {
        g_autofree char *name = g_path_get_basename(mapping->path);
        return g_strdup_printf("[unknown code in %s]", name);
    }
    return g_strdup_printf("[unknown code at 0x%" PRIx64 "]", mapping->start);
}

struct code *address_space_unknown(struct address_space *space, uint64_t address)
{
    address = MIN(address, UINT64_MAX - WINDOW_SIZE);
    const struct range *known = range_map_find(space->windows, address);
    if (known && !is_stale(space, known->value, address))
        return known->value;

    const struct range *region = range_map_find(space->mappings->map, address);
    uint64_t start = address - address % WINDOW_SIZE, end = start + WINDOW_SIZE;
    if (region) {
        start = MAX(start, region->start);
        end = MIN(end, region->end);
    }
    AUTO(code) window = code_create(CODE_UNKNOWN, start, end - start);
    g_autofree char *name = name_region(region ? region->value : NULL);
    code_set_function(window, (struct function_name){.name = name});
    /* A runtime that vouches for its code will also announce it, with its bytes. */
    window->is_complete = !region || space->keeps_frame_pointer;
    code_complete(window, target_memory(space->target));
    displace(space, space->windows, start, end);
    range_map_insert(space->windows, start, end, window);
    return window;
}

static size_t read_instructions(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct address_space *space = context;
    struct place place;
    size_t got = 0;
    if (address_space_find(space, address, &place)) {
        struct code *code = code_of(place.image);
        if (code)
            code_complete(code, target_memory(space->target));
        got = code ? read_kept(code, address, buffer, size)
                   : elf_image_read(elf_image_of(place.image), place.address, buffer, size);
    }
    if (!got)
        got = target_read_some(space->target, address, buffer, size);
    const struct range *window = got ? NULL : range_map_find(space->windows, address);
    return window ? read_kept(window->value, address, buffer, size) : got;
}

struct memory address_space_instructions(const struct address_space *space)
{
    return (struct memory){read_instructions, (void *)space};
}
