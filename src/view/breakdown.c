#include "view/breakdown.h"

#include <string.h>

#include "base/search.h"
#include "view/counts.h"

/* The profile's stacks as a tree. Stack 0 is its root. */
struct branch {
    uint64_t self, total;
    uint64_t by_state[THREAD_STATE_COUNT]; /* of the one that the rows are sorted by */
    bool is_used;                          /* even without samples, it may have counts */
    uint32_t first_child, next_sibling;
};

struct builder {
    const struct profile *profile;
    struct breakdown *breakdown;
    struct id_table source_rows;          /* (source, code) to a row's number, from 1 */
    GHashTable *named_rows;               /* a row's key to its number */
    GArray *depths;                       /* for each row, how often the stack at hand holds it */
    GArray *frames;                       /* scratch */
    uint64_t *self_counts, *total_counts; /* by stack, if the profile has events */
};

const char *breakdown_trait_name(enum breakdown_trait trait)
{
    static const char *const names[BREAKDOWN_TRAIT_COUNT] = {
        "function", "line", "tier", "module", "thread", "process",
    };
    return names[trait];
}

static const char *module_path(const struct profile *profile, const struct frame *frame)
{
    return profile_module(profile, profile_code(profile, frame->code)->module)->path;
}

static char *name_frame(const struct profile *profile, enum breakdown_trait trait,
                        const struct frame *frame)
{
    if (trait == BREAKDOWN_TIER)
        return g_strdup(profile_code(profile, frame->code)->tier);
    if (trait == BREAKDOWN_MODULE)
        return g_strdup(*module_path(profile, frame) ? module_path(profile, frame) : "[unknown]");
    const struct profile_source *source = profile_source(profile, frame->source);
    if (trait == BREAKDOWN_LINE && source->line)
        return g_strdup_printf("%s (%s:%u)", profile_function(profile, frame->function)->name,
                               source->file, source->line);
    return frame_label(profile, frame);
}

/* Takes the key. Returns the row's number, from 1. */
static uint32_t row_with_key(struct builder *builder, char *key, const char *name,
                             const struct frame *frame)
{
    struct breakdown *breakdown = builder->breakdown;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(builder->named_rows, key));
    if (!number) {
        struct breakdown_row row = {g_string_chunk_insert(breakdown->names, name), .frame = *frame};
        row.self_counts = g_new0(uint64_t, builder->profile->events->len);
        row.total_counts = g_new0(uint64_t, builder->profile->events->len);
        number = g_array_append_val(breakdown->rows, row)->len;
        g_array_set_size(builder->depths, number);
    }
    g_hash_table_insert(builder->named_rows, key, GUINT_TO_POINTER(number));
    return number;
}

static size_t row_of_frame(struct builder *builder, const struct frame *frame)
{
    uint32_t *number = id_table_slot(&builder->source_rows,
                                     (uint64_t)frame->source << 1 | frame->guessed, frame->code);
    if (!*number) {
        enum breakdown_trait trait = builder->breakdown->trait;
        g_autofree char *name = name_frame(builder->profile, trait, frame);
        const char *module = trait == BREAKDOWN_TIER ? "" : module_path(builder->profile, frame);
        *number = row_with_key(builder, g_strconcat(name, "\n", module, NULL), name, frame);
    }
    return *number - 1;
}

static struct breakdown_tier *tier_of(struct breakdown_row *row, const char *name)
{
    if (!row->tiers)
        row->tiers = g_array_new(false, false, sizeof(struct breakdown_tier));
    size_t i = 0;
    while (i < row->tiers->len &&
           !g_str_equal(g_array_index(row->tiers, struct breakdown_tier, i).name, name))
        i++;
    if (i == row->tiers->len)
        g_array_append_vals(row->tiers, &(struct breakdown_tier){.name = name}, 1);
    return &g_array_index(row->tiers, struct breakdown_tier, i);
}

static const GArray *frames_of(struct builder *builder, uint32_t stack)
{
    g_array_set_size(builder->frames, 0);
    frame_expand(builder->profile, profile_stack(builder->profile, stack)->location,
                 builder->frames);
    return builder->frames;
}

static void add_states(uint64_t *sums, const uint64_t *by_state)
{
    for (size_t state = 0; state < THREAD_STATE_COUNT; state++)
        sums[state] += by_state[state];
}

static void add_counts(const struct builder *builder, uint64_t *sums, const uint64_t *by_stack,
                       uint32_t stack)
{
    if (by_stack)
        counts_add(builder->profile, sums,
                   &by_stack[(size_t)stack * builder->profile->events->len]);
}

/* A recursive function's total counts only where it is outermost. */
static void enter(struct builder *builder, uint32_t stack, const struct branch *branch)
{
    const GArray *frames = frames_of(builder, stack);
    for (size_t i = 0; i < frames->len; i++) {
        const struct frame *frame = &g_array_index(frames, struct frame, i);
        size_t index = row_of_frame(builder, frame);
        bool is_leaf = i + 1 == frames->len;
        bool is_outermost = g_array_index(builder->depths, uint32_t, index)++ == 0;
        uint64_t self = is_leaf ? branch->self : 0, total = is_outermost ? branch->total : 0;
        struct breakdown_row *row = breakdown_row(builder->breakdown, index);
        row->self += self;
        row->total += total;
        row->inlined += frame->inlined ? self : 0;
        row->is_used = true;
        if (is_leaf)
            add_counts(builder, row->self_counts, builder->self_counts, stack);
        if (is_outermost)
            add_counts(builder, row->total_counts, builder->total_counts, stack);
        if (builder->breakdown->order == BREAKDOWN_BY_SELF ? is_leaf : is_outermost)
            add_states(row->by_state, branch->by_state);
        if (builder->breakdown->trait <= BREAKDOWN_LINE) {
            struct breakdown_tier *tier =
                tier_of(row, profile_code(builder->profile, frame->code)->tier);
            tier->self += self;
            tier->total += total;
        }
    }
}

static void leave(struct builder *builder, uint32_t stack)
{
    const GArray *frames = frames_of(builder, stack);
    for (size_t i = 0; i < frames->len; i++) {
        size_t index = row_of_frame(builder, &g_array_index(frames, struct frame, i));
        g_array_index(builder->depths, uint32_t, index)--;
    }
}

/* Only stacks with samples are linked. "[truncated]" is no code, so its callees hang from 0. */
static struct branch *link_stacks(const struct builder *builder, uint32_t *parents)
{
    const struct profile *profile = builder->profile;
    struct branch *branches = g_new0(struct branch, profile->stacks->len);
    for (size_t i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        branches[sample->stack].is_used = true;
        branches[sample->stack].self += sample->weight;
        branches[sample->stack].by_state[sample->state] += sample->weight;
    }
    for (size_t id = profile->stacks->len; id-- > 1;) {
        uint32_t caller = profile_stack(profile, id)->caller;
        parents[id] = caller == PROFILE_TRUNCATED_STACK ? 0 : caller;
        struct branch *branch = &branches[id], *parent = &branches[parents[id]];
        branch->total += branch->self;
        if (!branch->is_used)
            continue;
        parent->is_used = true;
        parent->total += branch->total;
        if (builder->breakdown->order == BREAKDOWN_BY_TOTAL)
            add_states(parent->by_state, branch->by_state);
        if (builder->total_counts)
            add_counts(builder, &builder->total_counts[(size_t)parents[id] * profile->events->len],
                       builder->total_counts, id);
        branch->next_sibling = parent->first_child;
        parent->first_child = id;
    }
    return branches;
}

/* No recursion: a stack can be as deep as its file is long. */
static void sum_frames(struct builder *builder)
{
    g_autofree uint32_t *parents = g_new0(uint32_t, builder->profile->stacks->len);
    g_autofree uint64_t *self_counts = counts_by_stack(builder->profile);
    g_autofree uint64_t *total_counts = counts_by_stack(builder->profile);
    builder->self_counts = self_counts;
    builder->total_counts = total_counts;
    g_autofree struct branch *branches = link_stacks(builder, parents);
    for (uint32_t stack = branches[0].first_child; stack;) {
        enter(builder, stack, &branches[stack]);
        uint32_t next = branches[stack].first_child;
        for (; stack && !next; stack = parents[stack]) {
            leave(builder, stack);
            next = branches[stack].next_sibling;
        }
        stack = next;
    }
}

/* A process goes by the name of its main thread, or else of the first that we know. */
static size_t row_of_thread(struct builder *builder, uint32_t id)
{
    const struct profile_thread *thread = profile_thread(builder->profile, id);
    bool by_process = builder->breakdown->trait == BREAKDOWN_PROCESS;
    const char *name = *thread->name ? thread->name : "[unknown]";
    char *key = g_strdup_printf("%u", by_process ? thread->pid : id);
    size_t index = row_with_key(builder, key, name, &(struct frame){.thread = id}) - 1;
    if (thread->tid == thread->pid)
        breakdown_row(builder->breakdown, index)->name = name;
    return index;
}

static void sum_threads(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    g_autofree size_t *rows = g_new(size_t, profile->threads->len);
    for (size_t id = 0; id < profile->threads->len; id++)
        rows[id] = row_of_thread(builder, id);
    for (size_t i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        struct breakdown_row *row = breakdown_row(builder->breakdown, rows[sample->thread]);
        row->total = row->self += sample->weight;
        row->is_used = true;
        row->by_state[sample->state] += sample->weight;
        if (profile->events->len) {
            counts_add(profile, row->self_counts, profile_counts(profile, sample));
            counts_add(profile, row->total_counts, profile_counts(profile, sample));
        }
        if (!(profile_stack(profile, sample->stack)->flags & PROFILE_STACK_TRUNCATED))
            row->complete += sample->weight;
    }
}

static int compare_tiers(const void *a, const void *b)
{
    const struct breakdown_tier *left = a, *right = b;
    return COMPARE(right->self, left->self) ?: COMPARE(right->total, left->total);
}

static int compare_self(const void *a, const void *b)
{
    const struct breakdown_row *left = a, *right = b;
    int by_samples = COMPARE(right->self, left->self) ?: COMPARE(right->total, left->total);
    return by_samples ?: COMPARE(right->is_used, left->is_used) ?: strcmp(left->name, right->name);
}

static int compare_total(const void *a, const void *b)
{
    const struct breakdown_row *left = a, *right = b;
    return COMPARE(right->total, left->total) ?: compare_self(a, b);
}

static void sort_rows(struct breakdown *breakdown, enum breakdown_order order)
{
    g_array_sort(breakdown->rows, order == BREAKDOWN_BY_SELF ? compare_self : compare_total);
    size_t count = 0;
    for (; count < breakdown->rows->len && breakdown_row(breakdown, count)->is_used; count++) {
        breakdown->samples += breakdown_row(breakdown, count)->self;
        if (breakdown_row(breakdown, count)->tiers)
            g_array_sort(breakdown_row(breakdown, count)->tiers, compare_tiers);
    }
    g_array_set_size(breakdown->rows, count);
}

static void clear_row(void *pointer)
{
    struct breakdown_row *row = pointer;
    g_clear_pointer(&row->tiers, g_array_unref);
    g_free(row->self_counts);
    g_free(row->total_counts);
}

struct breakdown *breakdown_create(const struct profile *profile, enum breakdown_trait trait,
                                   enum breakdown_order order)
{
    struct breakdown *breakdown = g_new(struct breakdown, 1);
    *breakdown = (struct breakdown){
        .trait = trait,
        .order = order,
        .rows = g_array_new(false, false, sizeof(struct breakdown_row)),
        .names = g_string_chunk_new(1 << 16),
    };
    g_array_set_clear_func(breakdown->rows, clear_row);

    g_autoptr(GHashTable) named_rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) depths = g_array_new(false, true, sizeof(uint32_t));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    struct builder builder = {profile, breakdown, {0}, named_rows, depths, .frames = frames};
    if (trait >= BREAKDOWN_THREAD)
        sum_threads(&builder);
    else
        sum_frames(&builder);
    id_table_clear(&builder.source_rows);
    sort_rows(breakdown, order);
    return breakdown;
}

void breakdown_destroy(struct breakdown *breakdown)
{
    g_array_unref(breakdown->rows);
    g_string_chunk_free(breakdown->names);
    g_free(breakdown);
}
