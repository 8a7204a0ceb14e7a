#include "profile/late_code.h"

#include "base/containers/range_map.h"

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

    for (size_t i = 0, next = 0; i < profile->samples->len; i++) {
        struct profile_sample *sample = profile_sample(profile, i);
        for (; next < ids->len && profile_code(profile, late[next])->load_time <= sample->time;
             next++) {
            uint32_t pid = profile_code(profile, late[next])->pid;
            insert(process_of(&binder, pid)->current, profile, late[next]);
            binder.epoch++;
        }
        sample->stack =
            bind_stack(&binder, profile_thread(profile, sample->thread)->pid, sample->stack);
    }
}
