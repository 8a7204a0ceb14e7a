#include "profile/late_code.h"

#include "base/containers/each.h"
#include "base/containers/range_map.h"
#include "base/containers/search.h"

/* Maps from addresses to the ids of late code. */
struct late_process {
    struct range_map *current; /* at the time that we have reached */
    struct range_map *first;
};

struct memo {
    bool may_change;
    uint32_t epoch, pid, result;
};

struct binder {
    struct profile *profile;
    GHashTable *processes;
    struct memo *memos; /* for each stack */
    GArray *path;
    uint32_t epoch; /* changes with any `current` */
};

/* The samples of one stack and thread between two late loads, which are all bound alike. */
struct use {
    uint32_t stack, thread;
    uint32_t loads; /* how many came before */
};

struct bindings {
    uint64_t *load_times; /* ascending */
    size_t load_count;
    bool *may_change;       /* for each stack */
    struct id_table stacks; /* by use */
};

static void free_process(void *pointer)
{
    struct late_process *process = pointer;
    range_map_destroy(process->current);
    range_map_destroy(process->first);
    g_free(process);
}

static struct late_process *process_of(struct binder *binder, uint32_t pid)
{
    struct late_process *process = g_hash_table_lookup(binder->processes, GUINT_TO_POINTER(pid));
    if (!process) {
        process = g_new(struct late_process, 1);
        *process =
            (struct late_process){range_map_create(NULL, NULL), range_map_create(NULL, NULL)};
        g_hash_table_insert(binder->processes, GUINT_TO_POINTER(pid), process);
    }
    return process;
}

static void insert(struct range_map *map, const struct profile *profile, uint32_t id)
{
    const struct profile_code *code = profile_code(profile, id);
    range_map_insert(map, code->address, code->address + code->size, GUINT_TO_POINTER(id));
}

/* The late code in the map that has a better claim to the location than its own code, or 0. */
static uint32_t rival(const struct profile *profile, const struct range_map *map, uint32_t location)
{
    const struct profile_location *place = profile_location(profile, location);
    const struct profile_code *code = profile_code(profile, place->code);
    const struct range *range =
        code->pid ? range_map_find(map, code->address + place->offset) : NULL;
    uint32_t id = range ? GPOINTER_TO_UINT(range->value) : 0;
    bool is_newer = profile_code(profile, id)->load_time > code->load_time;
    return code->kind == CODE_UNKNOWN || is_newer ? id : 0;
}

static uint32_t bind_location(struct binder *binder, const struct late_process *process,
                              uint32_t id)
{
    struct profile *profile = binder->profile;
    struct profile_location old = *profile_location(profile, id);
    uint32_t code = rival(profile, process->current, id);
    /* Clocks differ, so code that was unknown may carry a time after its samples. */
    if (!code && profile_code(profile, old.code)->kind == CODE_UNKNOWN)
        code = rival(profile, process->first, id);
    if (!code)
        return id;
    uint64_t address = profile_code(profile, old.code)->address + old.offset;
    struct profile_location location = {code, address - profile_code(profile, code)->address,
                                        .guessed = old.guessed};
    return profile_intern_location(profile, location);
}

static uint32_t bind_stack(struct binder *binder, uint32_t pid, uint32_t stack)
{
    const struct memo *memos = binder->memos;
    g_array_set_size(binder->path, 0);
    for (; memos[stack].may_change &&
           (memos[stack].epoch != binder->epoch || memos[stack].pid != pid);
         stack = profile_stack(binder->profile, stack)->caller)
        g_array_append_val(binder->path, stack);
    uint32_t result = memos[stack].may_change ? memos[stack].result : stack;

    const struct late_process *process = binder->path->len ? process_of(binder, pid) : NULL;
    for (size_t i = binder->path->len; i-- > 0;) {
        stack = g_array_index(binder->path, uint32_t, i);
        uint32_t location = profile_stack(binder->profile, stack)->location;
        result =
            profile_intern_stack(binder->profile, result, bind_location(binder, process, location));
        binder->memos[stack] = (struct memo){true, binder->epoch, pid, result};
    }
    return result;
}

static struct memo *mark_stacks(const struct profile *profile, const uint32_t *late, size_t count)
{
    AUTO(range_map) latest = range_map_create(NULL, NULL);
    for (size_t i = 0; i < count; i++)
        insert(latest, profile, late[i]);
    g_autofree bool *has_rival = g_new0(bool, profile->locations->len);
    for (size_t i = 1; i < profile->locations->len; i++)
        has_rival[i] = rival(profile, latest, i);
    struct memo *memos = g_new0(struct memo, profile->stacks->len);
    for (size_t i = 1; i < profile->stacks->len; i++) {
        const struct profile_stack *stack = profile_stack(profile, i);
        memos[i].may_change = memos[stack->caller].may_change || has_rival[stack->location];
    }
    return memos;
}

/* Provisional code that gave way to its twin was that very load, and is no version of its own. */
static void unlist_provisional(struct profile *profile)
{
    AUTO_CLEAR(id_table) provisional = {0};
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        const struct profile_code *code = profile_code(profile, id);
        if (code->flags & PROFILE_CODE_PROVISIONAL) {
            *id_table_slot(&provisional, code->address, code->pid) = id;
            continue;
        }
        uint32_t twin_id = id_table_get(&provisional, code->address, code->pid);
        struct profile_code *twin = profile_code(profile, twin_id);
        if (twin_id && twin->size == code->size && twin->unload_time == code->load_time &&
            g_str_equal(profile_function(profile, twin->function)->name,
                        profile_function(profile, code->function)->name))
            twin->flags &= ~PROFILE_CODE_GENERATED;
    }
}

static void free_bindings(void *pointer)
{
    struct bindings *bindings = pointer;
    g_free(bindings->load_times);
    g_free(bindings->may_change);
    id_table_clear(&bindings->stacks);
    g_free(bindings);
}

static struct bindings *create_bindings(const struct binder *binder, const uint32_t *late,
                                        size_t count)
{
    const struct profile *profile = binder->profile;
    struct bindings *bindings = g_new(struct bindings, 1);
    *bindings = (struct bindings){g_new(uint64_t, count), count,
                                  .may_change = g_new(bool, profile->stacks->len)};
    for (size_t i = 0; i < count; i++)
        bindings->load_times[i] = profile_code(profile, late[i])->load_time;
    for (size_t id = 0; id < profile->stacks->len; id++)
        bindings->may_change[id] = binder->memos[id].may_change;
    return bindings;
}

static struct use use_of(const struct bindings *bindings, const struct profile_sample *sample)
{
    return (struct use){
        sample->stack, sample->thread,
        SEARCH_COUNT(bindings->load_count, i, bindings->load_times[i] <= sample->time)};
}

static uint64_t key_of(struct use use)
{
    return (uint64_t)use.stack << 32 | use.thread;
}

static int compare_uses(const void *a, const void *b)
{
    return COMPARE(((const struct use *)a)->loads, ((const struct use *)b)->loads);
}

/* In the order of time. */
static GArray *list_uses(const struct profile *profile, struct bindings *bindings)
{
    GArray *uses = g_array_new(false, false, sizeof(struct use));
    AUTO(sample_cursor) cursor = sample_cursor_create(profile->samples, true);
    for (const struct profile_sample *sample; (sample = sample_cursor_next(cursor));) {
        if (!bindings->may_change[sample->stack])
            continue;
        struct use use = use_of(bindings, sample);
        uint32_t *stack = id_table_slot(&bindings->stacks, key_of(use), use.loads);
        if (!*stack)
            g_array_append_val(uses, use);
        *stack = use.stack;
    }
    g_array_sort(uses, compare_uses);
    return uses;
}

static bool rebind(const void *context, struct profile_sample *sample)
{
    const struct bindings *bindings = context;
    if (bindings->may_change[sample->stack]) {
        struct use use = use_of(bindings, sample);
        sample->stack = id_table_get(&bindings->stacks, key_of(use), use.loads) ?: use.stack;
    }
    return true;
}

void late_code_bind(struct profile *profile)
{
    unlist_provisional(profile);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = 1; id < profile->codes->len; id++)
        if (profile_code(profile, id)->flags & PROFILE_CODE_LATE)
            g_array_append_val(ids, id);
    if (ids->len == 0)
        return;
    profile_sort_by_load_time(profile, ids);
    const uint32_t *late = (const uint32_t *)ids->data;

    g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    g_autofree struct memo *memos = mark_stacks(profile, late, ids->len);
    struct binder binder = {profile, processes, memos, path, .epoch = 1};
    for (size_t i = ids->len; i-- > 0;)
        insert(process_of(&binder, profile_code(profile, late[i])->pid)->first, profile, late[i]);

    struct bindings *bindings = create_bindings(&binder, late, ids->len);
    g_autoptr(GArray) uses = list_uses(profile, bindings);
    size_t next = 0;
    FOR_EACH_IN (uses, struct use, use) {
        for (; next < use->loads; next++, binder.epoch++)
            insert(process_of(&binder, profile_code(profile, late[next])->pid)->current, profile,
                   late[next]);
        *id_table_slot(&bindings->stacks, key_of(*use), use->loads) =
            bind_stack(&binder, profile_thread(profile, use->thread)->pid, use->stack);
    }
    samples_add_step(profile->samples, rebind, bindings, free_bindings);
}
