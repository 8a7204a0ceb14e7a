#include "runtime/node/code/code_cache.h"

#include "base/containers/each.h"
#include "runtime/node/code/obstacles.h"

enum {
    FEWEST_FOR_TRIM = 4096,
    PATTERN_TRIES = 16,
};

/*
 * The origin of each code. A reading shows only that the piece has kept its address so far, since
 * it may be dead and yet whole. One that is on a stack keeps its address until that epoch ends.
 */
struct entry {
    struct v8_piece piece;
    uint32_t first_epoch, last_epoch; /* of its readings */
    uint64_t read_at;                 /* the time of the last */
    uint32_t safe_before;             /* an epoch; 0 if it has been on no stack */
    unsigned tries_left;              /* to find a better name */
};

struct v8_code_cache {
    struct v8_heap *heap;
    struct runtime_process *process;
    struct v8_reader reader;
    struct range_map *codes;
    size_t added, kept;         /* since the last trim, and by it */
    size_t understood, misread; /* pieces that held still while we read them */
};

static struct entry *entry_of(const struct code *code)
{
    return code->origin.data;
}

static void free_entry(void *entry)
{
    g_free(entry);
}

const struct v8_piece *v8_piece_of(const struct code *code)
{
    return code->origin.release == free_entry ? &entry_of(code)->piece : NULL;
}

struct v8_code_cache *v8_code_cache_create(struct v8_heap *heap)
{
    struct v8_code_cache *cache = g_new(struct v8_code_cache, 1);
    *cache = (struct v8_code_cache){heap, heap->v8->process,
                                    .codes = range_map_create(image_retain, image_release)};
    v8_reader_init(&cache->reader, heap);
    return cache;
}

static void forget(struct v8_code_cache *cache, struct range range)
{
    struct runtime_process *process = cache->process;
    g_ptr_array_add(process->space.displaced, image_retain(range.value));
    range_map_remove(cache->codes, range.start, range.end);
    if (address_space_code(&process->space, range.start) == range.value)
        runtime_retire(process, range.start, range.end, process->time);
}

static void forget_range(struct v8_code_cache *cache, uint64_t start, uint64_t end)
{
    for (const struct range *range;
         (range = range_map_next(cache->codes, start)) && range->start < end;)
        forget(cache, *range);
}

void v8_code_cache_destroy(struct v8_code_cache *cache)
{
    /* At the very end of a process, its code has not been unloaded. */
    if (cache->process->time != UINT64_MAX)
        forget_range(cache, 0, UINT64_MAX);
    range_map_destroy(cache->codes);
    v8_reader_clear(&cache->reader);
    g_free(cache);
}

static struct code *look_up(const struct v8_code_cache *cache, uint64_t address, bool is_bytecode)
{
    const struct range *range = range_map_find(cache->codes, address);
    struct code *code = range ? range->value : NULL;
    return code && (code->kind == CODE_INTERPRETED) == is_bytecode ? code : NULL;
}

bool v8_code_cache_knows(const struct v8_code_cache *cache, uint64_t address)
{
    return range_map_find(cache->codes, address) != NULL;
}

bool v8_code_cache_doubts_layout(const struct v8_code_cache *cache)
{
    return cache->misread > cache->understood;
}

static bool read_piece(struct v8_code_cache *cache, struct v8_piece *piece, uint64_t address,
                       bool is_bytecode)
{
    if (is_bytecode)
        return v8_piece_read_bytecode(piece, cache->heap, address);
    return v8_heap_holds_code(cache->heap, address)
               ? v8_piece_read_around(piece, cache->heap, address)
               : v8_wasm_read_around(cache->reader.wasm, piece, address);
}

/* Over two collections a piece can go and be made again, but hardly with all its parts in place. */
static bool has_stayed(const struct entry *entry, const struct v8_piece *piece, uint32_t epoch)
{
    const struct v8_piece *old = &entry->piece;
    return old->kind == piece->kind && old->start == piece->start && old->size == piece->size &&
           old->function_id == piece->function_id && old->serial == piece->serial &&
           (v8_collections_between(entry->last_epoch, epoch) < 2 ||
            (old->object == piece->object && old->bytecode == piece->bytecode));
}

static void extend(struct entry *entry, const struct v8_piece *piece, const struct v8_heap *heap)
{
    entry->piece = *piece;
    entry->last_epoch = heap->epoch;
    entry->read_at = remote_memory_since(heap->v8->process->memory);
}

static void insert(struct v8_code_cache *cache, struct code *code, const struct v8_piece *piece,
                   uint64_t load_time)
{
    bool is_nameless =
        g_str_equal(code->function.name, V8_NAMELESS_REGEXP) && code->kind == CODE_REGEXP;
    struct entry entry = {*piece, cache->heap->epoch, cache->heap->epoch,
                          .tries_left = is_nameless ? PATTERN_TRIES : 0};
    code->origin =
        (struct code_origin){.release = free_entry, .data = g_memdup2(&entry, sizeof entry)};
    code->load_time = load_time;
    uint64_t end = piece->start + (code->address ? piece->size : 1);
    forget_range(cache, piece->start, end);
    range_map_insert(cache->codes, piece->start, end, code);
    cache->added++;
    if (code->address)
        runtime_publish(cache->process, code);
    else
        runtime_announce(cache->process, code);
    v8_obstacles_mark(cache->heap->v8, piece, code);
}

/* The counts are read last, so that no collection can have overtaken the rest. */
static bool settle(struct v8_code_cache *cache)
{
    bool is_sound = v8_heap_has_held_still(cache->heap);
    v8_scripts_settle(cache->reader.scripts, is_sound);
    return is_sound;
}

/*
 * A frame's closure stays whole through one collection, even if that moves it. So it tells the
 * frame's function where the epochs cannot. Ask again after the counts have been read.
 */
static bool closure_may_be_whole(const struct v8_code_cache *cache, const struct v8_query *query)
{
    return !cache->heap->has_ended && cache->heap->collections - query->epochs.collections <= 1;
}

static bool closure_agrees(const struct v8_code_cache *cache, const struct v8_query *query,
                           const struct v8_piece *piece)
{
    const struct v8 *v8 = cache->heap->v8;
    return piece->shared &&
           v8_field(v8, query->clues.closures[0], v8->layout->function_shared) == piece->shared;
}

static struct code *read_anew(struct v8_code_cache *cache, const struct v8_query *query,
                              struct code *known)
{
    struct entry *entry = known ? entry_of(known) : NULL;
    uint32_t epoch = cache->heap->epoch;
    bool is_current = query->epochs.earliest == epoch;
    struct v8_piece piece;
    if ((!known && !is_current && !closure_may_be_whole(cache, query)) ||
        !read_piece(cache, &piece, query->address, query->is_bytecode) ||
        !v8_reader_identify(&cache->reader, &piece, entry ? entry->piece.shared : 0, &query->clues))
        return NULL;
    bool is_same = entry && has_stayed(entry, &piece, epoch);
    bool is_wanted = !is_same && (is_current || closure_agrees(cache, query, &piece));
    AUTO(code) fresh = is_wanted ? v8_reader_describe(&cache->reader, &piece, &query->clues) : NULL;
    if (!settle(cache))
        return NULL;
    cache->understood += fresh != NULL;
    cache->misread += is_wanted && !fresh;
    if (is_same)
        extend(entry, &piece, cache->heap);
    else if (fresh)
        insert(cache, fresh, &piece, cache->process->time);
    struct code *code = is_same ? known : fresh;
    if (code && is_current)
        entry_of(code)->safe_before = epoch + 1;
    return code;
}

/* The frame may have held no clue when the code was first met. */
static struct code *retry_name(struct v8_code_cache *cache, const struct v8_query *query,
                               struct code *known)
{
    struct entry *entry = entry_of(known);
    if (entry->safe_before <= cache->heap->epoch || query->epochs.earliest != cache->heap->epoch)
        return known;
    entry->tries_left--;
    struct v8_piece piece = entry->piece;
    AUTO(code) code = v8_reader_describe(&cache->reader, &piece, &query->clues);
    if (g_str_equal(code->function.name, known->function.name) || !settle(cache))
        return known;
    insert(cache, code, &piece, cache->process->time);
    entry_of(code)->safe_before = entry->safe_before;
    return code;
}

static bool had_not_left(const struct entry *entry, const struct v8_query *query)
{
    return query->epochs.latest < entry->safe_before || query->time <= entry->read_at;
}

static bool had_come(struct v8_code_cache *cache, const struct entry *entry,
                     const struct v8_query *query)
{
    return entry->first_epoch <= query->epochs.earliest ||
           (closure_may_be_whole(cache, query) && closure_agrees(cache, query, &entry->piece) &&
            settle(cache) && closure_may_be_whole(cache, query));
}

struct code *v8_code_cache_find(struct v8_code_cache *cache, const struct v8_query *query)
{
    struct code *code = look_up(cache, query->address, query->is_bytecode);
    if (!code || !had_not_left(entry_of(code), query))
        code = cache->heap->has_ended ? NULL : read_anew(cache, query, code);
    if (code && entry_of(code)->tries_left && !cache->heap->has_ended)
        code = retry_name(cache, query, code);
    return code && had_come(cache, entry_of(code), query) ? code : NULL;
}

bool v8_code_cache_reread(struct v8_code_cache *cache, const struct code *code,
                          struct v8_piece *piece)
{
    const struct entry *entry = entry_of(code);
    return read_piece(cache, piece, entry->piece.start, !code->address) &&
           v8_reader_identify(&cache->reader, piece, entry->piece.shared, NULL) &&
           has_stayed(entry, piece, entry->last_epoch);
}

/* Entries of the epoch `needed` and later may yet name samples. */
static void drop_dead(struct v8_code_cache *cache, uint32_t needed)
{
    cache->added = cache->kept = 0;
    uint64_t at = 0;
    for (const struct range *range; (range = range_map_next(cache->codes, at));) {
        const struct code *code = range->value;
        at = range->end;
        if (entry_of(code)->last_epoch >= needed ||
            v8_code_cache_reread(cache, code, &(struct v8_piece){0}))
            cache->kept++;
        else
            forget(cache, *range);
    }
}

void v8_code_cache_trim(struct v8_code_cache *cache)
{
    if (cache->added > MAX(cache->kept, FEWEST_FOR_TRIM) && !cache->heap->has_ended)
        drop_dead(cache, v8_heap_epochs_at(cache->heap, cache->process->time).earliest);
}

/* Keeps those that may not be the ones that we know at their addresses. */
static void keep_unproved(const struct v8_code_cache *cache, GArray *pieces)
{
    size_t count = 0;
    FOR_EACH_IN (pieces, struct v8_piece, piece) {
        const struct code *known = look_up(cache, piece->start, false);
        const struct entry *entry = known ? entry_of(known) : NULL;
        if (!entry || entry->last_epoch != cache->heap->epoch ||
            entry->piece.object != piece->object || entry->piece.serial != piece->serial ||
            entry->piece.bytecode != piece->bytecode)
            g_array_index(pieces, struct v8_piece, count++) = *piece;
    }
    g_array_set_size(pieces, count);
}

static void add_piece(struct v8_code_cache *cache, struct v8_piece *piece, uint64_t load_time)
{
    const struct code *known = look_up(cache, piece->start, false);
    if (piece->kind == V8_PIECE_TRAMPOLINE ||
        !v8_reader_identify(&cache->reader, piece, known ? entry_of(known)->piece.shared : 0, NULL))
        return;
    bool is_same = known && has_stayed(entry_of(known), piece, cache->heap->epoch);
    AUTO(code) code = is_same ? NULL : v8_reader_describe(&cache->reader, piece, NULL);
    if (!settle(cache))
        return;
    if (is_same)
        extend(entry_of(known), piece, cache->heap);
    else if (code)
        insert(cache, code, piece, load_time);
}

/* Returns whether it was all of one epoch. */
static bool list_once(struct v8_code_cache *cache, const GArray *mappings, uint64_t load_time)
{
    struct v8_heap *heap = cache->heap;
    uint32_t epoch = heap->epoch;
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct v8_piece));
    FOR_EACH_IN (mappings, struct map_entry, mapping)
        if (mapping->executable && !map_entry_is_file(mapping))
            v8_pieces_list(pieces, heap, mapping->start, mapping->end);
    v8_wasm_list(cache->reader.wasm, pieces);
    keep_unproved(cache, pieces);
    bool has_searched = false;
    FOR_EACH_IN (pieces, struct v8_piece, piece) {
        if (heap->epoch != epoch || heap->has_ended)
            return heap->has_ended;
        if (piece->bytecode && !has_searched && !look_up(cache, piece->start, false)) {
            v8_owners_search_all(&cache->reader.owners, heap);
            has_searched = true;
        }
        add_piece(cache, piece, load_time);
    }
    if (!v8_heap_has_held_still(heap) || heap->epoch != epoch)
        return heap->has_ended;
    drop_dead(cache, epoch);
    return true;
}

void v8_code_cache_list(struct v8_code_cache *cache, const GArray *mappings, uint64_t load_time)
{
    const int attempts = 8;
    for (int i = 0; i < attempts && !list_once(cache, mappings, load_time); i++)
        continue;
}
