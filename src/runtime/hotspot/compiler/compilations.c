#include "runtime/hotspot/compiler/compilations.h"

#include "base/containers/each.h"
#include "base/time_share.h"
#include "runtime/hotspot/compiler/traps.h"
#include "runtime/hotspot/vm/settings.h"

enum {
    ROUND_PARTS = 300, /* looking at all of them in turn takes one part in so many of our time */
    ROUND_STEP = 256,
};

struct version {
    uint64_t block, method;
    uint32_t id;
    uint8_t level;
    bool is_osr, is_invalidated;
    uint64_t freed;     /* when we saw that, or 0 */
    uint64_t in_use_at; /* when we last saw that */
    char *trap;         /* the reason of the last that it took, or NULL */
    uint64_t trap_pc;
};

struct hotspot_compilations {
    const struct hotspot_vm *vm;
    struct hotspot_code_cache *cache;
    struct runtime_process *process;
    GPtrArray *versions;
    GHashTable *by_id, *by_method; /* the second has lists */
    GPtrArray *suspects;           /* those to look at in this poll */
    GArray *fresh;                 /* of struct installation */
    size_t next_in_round;
    struct time_share rounds;
    struct hotspot_traps traps;
    uint64_t traps_complete_since;
    uint64_t total_address, first_total, total, seen; /* the VM's count of compilations, and ours */
    bool has_sought_total;
};

struct installation {
    struct hotspot_header header;
    uint64_t since, seen;
};

static void destroy_version(void *pointer)
{
    g_free(((struct version *)pointer)->trap);
    g_free(pointer);
}

struct hotspot_compilations *hotspot_compilations_create(const struct hotspot_vm *vm,
                                                         struct hotspot_code_cache *cache,
                                                         struct runtime_process *process)
{
    struct hotspot_compilations *all = g_new(struct hotspot_compilations, 1);
    *all = (struct hotspot_compilations){
        vm,
        cache,
        process,
        g_ptr_array_new_with_free_func(destroy_version),
        g_hash_table_new(NULL, NULL),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        g_ptr_array_new(),
        .fresh = g_array_new(false, false, sizeof(struct installation))};
    return all;
}

static void note_installed(void *context, const struct hotspot_header *header, uint64_t since)
{
    struct hotspot_compilations *all = context;
    if (!g_hash_table_contains(all->by_id, GUINT_TO_POINTER(header->compile_id)))
        g_array_append_vals(all->fresh, &(struct installation){*header, since, clock_now()}, 1);
}

/* What was there before we attached is published only when something happens to it. */
static void add(struct hotspot_compilations *all, const struct installation *installation)
{
    const struct hotspot_header *header = &installation->header;
    bool is_new = installation->since || !all->process->was_running;
    struct hotspot_blob *blob =
        is_new ? hotspot_code_cache_adopt(all->cache, header, installation->seen,
                                          installation->since ?: all->process->time)
               : NULL;
    if (header->level == 0)
        return;
    all->seen += blob != NULL;
    struct version *version = g_new(struct version, 1);
    *version = (struct version){header->block,
                                header->method,
                                header->compile_id,
                                header->level,
                                header->is_osr,
                                !is_new && !header->is_in_use,
                                .in_use_at = installation->since};
    GPtrArray *siblings = g_hash_table_lookup(all->by_method, (void *)header->method);
    if (!siblings)
        g_hash_table_insert(all->by_method, (void *)header->method, siblings = g_ptr_array_new());
    for (size_t i = 0; is_new && i < siblings->len; i++)
        if (!((struct version *)siblings->pdata[i])->is_invalidated)
            g_ptr_array_add(all->suspects, siblings->pdata[i]);
    if (is_new && !header->is_in_use)
        g_ptr_array_add(all->suspects, version);
    g_ptr_array_add(siblings, version);
    g_ptr_array_add(all->versions, version);
    g_hash_table_insert(all->by_id, GUINT_TO_POINTER(version->id), version);
}

/* The next version of its sort is of a better tier. Only C1's code has one. */
static bool is_superseded(const struct hotspot_compilations *all, const struct version *version)
{
    const GPtrArray *siblings = g_hash_table_lookup(all->by_method, (void *)version->method);
    const struct version *next = NULL;
    for (size_t i = 0; i < siblings->len; i++) {
        const struct version *other = siblings->pdata[i];
        if (other->id > version->id && other->is_osr == version->is_osr &&
            (!next || other->id < next->id))
            next = other;
    }
    return next && version->level != HOTSPOT_TOP_LEVEL &&
           (next->level > version->level ||
            (next->level == HOTSPOT_TRIVIAL_LEVEL && version->level > HOTSPOT_TRIVIAL_LEVEL));
}

static void mark_invalidated(struct hotspot_compilations *all, struct version *version,
                             const struct hotspot_header *header, uint64_t now)
{
    version->is_invalidated = true;
    struct hotspot_blob *blob = hotspot_code_cache_adopt(all->cache, header, now, 0);
    if (!blob)
        return;
    struct runtime_marker marker = {MARKER_DEOPTIMIZED, now, .count = 1, .code = blob->code};
    if (version->trap) {
        code_complete(blob->code, (struct memory){0});
        marker.detail = version->trap;
        marker.has_offset = true;
        marker.offset = version->trap_pc - 1 - blob->code->address;
    } else if (is_superseded(all, version)) {
        marker.kind = MARKER_SUPERSEDED;
    } else if (version->in_use_at >= all->traps_complete_since) {
        marker.detail = "marked for deoptimization";
    }
    runtime_mark(all->process, &marker);
}

struct inspection {
    struct hotspot_compilations *all;
    struct version **versions;
    bool *is_there;
    uint64_t now;
    bool may_judge;
};

static void inspect_one(void *context, size_t index, const struct hotspot_header *header)
{
    const struct inspection *inspection = context;
    struct version *version = inspection->versions[index];
    inspection->is_there[index] = header->compile_id == version->id;
    if (!inspection->is_there[index] || version->is_invalidated)
        return;
    if (header->is_in_use)
        version->in_use_at = inspection->now;
    else if (inspection->may_judge)
        mark_invalidated(inspection->all, version, header, inspection->now);
    else
        g_ptr_array_add(inspection->all->suspects, version);
}

/* Without `may_judge`, one that is out of use waits for the next poll, which may bring the reason.
 */
static void inspect(struct hotspot_compilations *all, struct version **versions, size_t count,
                    bool may_judge)
{
    g_autofree uint64_t *blocks = g_new(uint64_t, count);
    g_autofree bool *is_there = g_new0(bool, count);
    for (size_t i = 0; i < count; i++)
        blocks[i] = versions[i]->block;
    struct inspection inspection = {all, versions, is_there, clock_now(), may_judge};
    if (count == 0 || !hotspot_header_read_each(all->vm, blocks, count, inspect_one, &inspection))
        return;
    for (size_t i = 0; i < count; i++)
        if (!is_there[i] && !versions[i]->freed)
            versions[i]->freed = clock_now();
}

static void take_traps(struct hotspot_compilations *all)
{
    g_autoptr(GArray) traps = g_array_new(false, false, sizeof(struct hotspot_trap));
    if (!hotspot_traps_poll(&all->traps, all->vm, traps))
        all->traps_complete_since = clock_now();
    FOR_EACH_IN (traps, struct hotspot_trap, trap) {
        const struct hotspot_blob *blob = hotspot_code_cache_find(all->cache, trap->pc - 1);
        struct version *version =
            blob ? g_hash_table_lookup(all->by_id, GUINT_TO_POINTER(blob->header.compile_id))
                 : NULL;
        if (!version || version->is_invalidated || g_str_equal(trap->action, "none"))
            continue;
        g_free(version->trap);
        version->trap = g_strdup(trap->reason);
        version->trap_pc = trap->pc;
        g_ptr_array_add(all->suspects, version);
    }
}

static void drop(struct hotspot_compilations *all, size_t index)
{
    struct version *version = all->versions->pdata[index];
    hotspot_code_cache_release(all->cache, version->block, version->id, version->freed);
    GPtrArray *siblings = g_hash_table_lookup(all->by_method, (void *)version->method);
    g_ptr_array_remove_fast(siblings, version);
    if (siblings->len == 0)
        g_hash_table_remove(all->by_method, (void *)version->method);
    g_hash_table_remove(all->by_id, GUINT_TO_POINTER(version->id));
    g_ptr_array_remove_index_fast(all->versions, index);
}

static void continue_round(struct hotspot_compilations *all)
{
    size_t first = all->next_in_round < all->versions->len ? all->next_in_round : 0;
    for (size_t i = MIN(first + ROUND_STEP, all->versions->len); i-- > first;) {
        const struct version *version = all->versions->pdata[i];
        if (version->freed && version->freed < all->process->time)
            drop(all, i);
    }
    all->next_in_round = MIN(first + ROUND_STEP, all->versions->len);
    if (all->next_in_round > first)
        inspect(all, (struct version **)all->versions->pdata + first, all->next_in_round - first,
                false);
}

static void count_all(struct hotspot_compilations *all)
{
    static const char *const name = "sun.ci.totalCompiles";
    bool is_first = !all->total_address;
    if (is_first && all->versions->len > 0 && !all->has_sought_total) {
        hotspot_jstat_find(all->vm, &name, 1, &all->total_address);
        all->has_sought_total = true;
    }
    all->total = MAX(all->total, hotspot_read_word(all->vm, all->total_address));
    if (is_first && all->process->was_running)
        all->first_total = all->total;
}

static void add_fresh(struct hotspot_compilations *all)
{
    size_t waiting = 0;
    FOR_EACH_IN (all->fresh, struct installation, installation) {
        /* Samples that are yet to be unwound may need the code that it has replaced. */
        if (installation->seen > all->process->time &&
            hotspot_code_cache_would_displace(all->cache, &installation->header))
            g_array_index(all->fresh, struct installation, waiting++) = *installation;
        else if (!g_hash_table_contains(all->by_id,
                                        GUINT_TO_POINTER(installation->header.compile_id)))
            add(all, installation);
    }
    g_array_set_size(all->fresh, waiting);
}

static void judge_suspects(struct hotspot_compilations *all)
{
    hotspot_code_cache_poll(all->cache, (struct hotspot_inventory_listener){note_installed, all});
    add_fresh(all);
    take_traps(all);
    inspect(all, (struct version **)all->suspects->pdata, all->suspects->len, true);
    g_ptr_array_set_size(all->suspects, 0);
}

void hotspot_compilations_poll(struct hotspot_compilations *compilations)
{
    judge_suspects(compilations);
    if (time_share_begin(&compilations->rounds, 0)) {
        count_all(compilations);
        continue_round(compilations);
        time_share_end(&compilations->rounds, ROUND_PARTS);
    }
}

void hotspot_compilations_finish(struct hotspot_compilations *compilations)
{
    struct hotspot_compilations *all = compilations;
    inspect(all, (struct version **)all->versions->pdata, all->versions->len, true);
    uint64_t made = all->total - all->first_total;
    if (made > all->seen)
        runtime_mark(all->process,
                     &(struct runtime_marker){MARKER_MISSED, clock_now(),
                                              .count = MIN(made - all->seen, INT32_MAX)});
    g_array_unref(all->fresh);
    g_ptr_array_unref(all->suspects);
    g_hash_table_unref(all->by_method);
    g_hash_table_unref(all->by_id);
    g_ptr_array_unref(all->versions);
    g_free(all);
}
