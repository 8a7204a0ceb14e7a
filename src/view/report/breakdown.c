#include "view/report/breakdown.h"

#include <string.h>

#include "base/containers/search.h"
#include "base/containers/sort.h"
#include "profile/streams.h"
#include "view/counts.h"
#include "view/report/sample_rows.h"
#include "view/report/scope.h"
#include "view/stack_walk.h"

/* For each stack: its samples in each state that the profile has, and its events' counts. */
struct amounts {
    const uint64_t *samples, *counts;
};

struct builder {
    const struct profile *profile;
    struct breakdown *breakdown;
    struct row_table source_rows; /* a source and its code to a row's number, from 1 */
    struct row_table named_rows;  /* a name's number to the same */
    GArray *depths;               /* for each row, how often the stack at hand holds it */
    GArray *frames;               /* scratch */
    size_t states;
    struct amounts self, total;
};

const char *breakdown_trait_name(enum breakdown_trait trait)
{
    static const char *const names[BREAKDOWN_TRAIT_COUNT] = {
        "function", "line",     "tier",   "module", "class",
        "package",  "activity", "thread", "pool",   "process",
    };
    return names[trait];
}

static const char *module_path(const struct profile *profile, const struct frame *frame)
{
    return profile_module(profile, profile_code(profile, frame->code)->module)->path;
}

/* A line's own file says what `helper (a.c)` does. */
static int length_without_place(const char *label, const char *file)
{
    g_autofree char *place = g_strconcat(" (", basename(file), ")", NULL);
    return strlen(label) - (g_str_has_suffix(label, place) ? strlen(place) : 0);
}

/* For any trait but the function, as a text of the breakdown's own. */
static const char *name_frame(const struct profile *profile, struct breakdown *breakdown,
                              const struct frame *frame)
{
    const struct profile_source *source = profile_source(profile, frame->source);
    const char *name = profile_brief_label(profile, frame->function);
    g_autofree char *line = NULL;
    if (breakdown->trait == BREAKDOWN_TIER)
        name = profile_code(profile, frame->code)->tier;
    else if (breakdown->trait == BREAKDOWN_MODULE)
        name = *module_path(profile, frame) ? module_path(profile, frame) : "[unknown]";
    else if (breakdown->trait == BREAKDOWN_CLASS)
        line = scope_class_of(profile, frame);
    else if (breakdown->trait == BREAKDOWN_PACKAGE)
        line = scope_package_of(profile, frame);
    else if (source->line)
        line = g_strdup_printf("%.*s (%s:%u)", length_without_place(name, source->file), name,
                               source->file, source->line);
    else
        name = frame_label(profile, frame, &breakdown->names);
    name = line ?: name;
    return text_table_add(&breakdown->names, name, strlen(name));
}

uint32_t breakdown_add_row(const struct profile *profile, struct breakdown *breakdown,
                           const char *name, const struct frame *frame)
{
    struct breakdown_row row = {name, .frame = *frame};
    row.self_counts = g_new0(uint64_t, profile->events->len);
    row.total_counts = g_new0(uint64_t, profile->events->len);
    return g_array_append_val(breakdown->rows, row)->len;
}

static uint32_t find_row(struct builder *builder, const struct frame *frame)
{
    const struct profile *profile = builder->profile;
    struct breakdown *breakdown = builder->breakdown;
    const char *name;
    uint32_t *number;
    if (breakdown->trait == BREAKDOWN_FUNCTION) {
        name = frame_label(profile, frame, &breakdown->names);
        number = row_table_slot(&builder->named_rows, frame_label_number(profile, frame),
                                frame_is_marked(frame));
    } else {
        name = name_frame(profile, breakdown, frame);
        number = row_table_slot(&builder->named_rows, text_table_number(name), 0);
    }
    if (!*number) {
        *number = breakdown_add_row(profile, breakdown, name, frame);
        g_array_set_size(builder->depths, *number);
    }
    return *number;
}

static size_t row_of_frame(struct builder *builder, const struct frame *frame)
{
    uint32_t *number = row_table_slot(&builder->source_rows, frame->source,
                                      (uint64_t)frame->code << 1 | frame->guessed);
    if (!*number)
        *number = find_row(builder, frame);
    return *number - 1;
}

static struct breakdown_tier *tier_of(struct breakdown_row *row, const char *name)
{
    size_t i = 0;
    while (i < row->tier_count && !g_str_equal(row->tiers[i].name, name))
        i++;
    if (i == row->tier_count) {
        row->tiers = g_renew(struct breakdown_tier, row->tiers, i + 1);
        row->tiers[row->tier_count++] = (struct breakdown_tier){.name = name};
    }
    return &row->tiers[i];
}

static const GArray *frames_of(struct builder *builder, uint32_t stack)
{
    g_array_set_size(builder->frames, 0);
    frame_expand(builder->profile, profile_stack(builder->profile, stack)->location,
                 builder->frames);
    /* The classes of the code would mix with those of the objects. */
    if (builder->breakdown->trait == BREAKDOWN_CLASS && profile_chosen_stream(builder->profile) &&
        !profile_sums(builder->profile)->has_stack[stack])
        g_array_set_size(builder->frames, 0);
    return builder->frames;
}

/* Adds the stack's amounts to `counts` and, unless it is NULL, `by_state`. Returns its samples. */
static uint64_t take(const struct builder *builder, struct amounts amounts, size_t stack,
                     uint64_t *counts, uint64_t *by_state)
{
    if (amounts.counts)
        counts_add(builder->profile, counts,
                   &amounts.counts[stack * builder->profile->events->len]);
    uint64_t all = 0;
    for (size_t state = 0; state < builder->states; state++) {
        all += amounts.samples[stack * builder->states + state];
        if (by_state)
            by_state[state] += amounts.samples[stack * builder->states + state];
    }
    return all;
}

/* A recursive function's total counts only where it is outermost. */
static void add_frames(struct builder *builder, uint32_t stack, struct amounts totals)
{
    bool by_self = builder->breakdown->order == BREAKDOWN_BY_SELF;
    const GArray *frames = frames_of(builder, stack);
    for (size_t i = 0; i < frames->len; i++) {
        const struct frame *frame = &g_array_index(frames, struct frame, i);
        size_t index = row_of_frame(builder, frame);
        struct breakdown_row *row = breakdown_row(builder->breakdown, index);
        uint64_t self = 0, total = 0;
        if (i + 1 == frames->len)
            self = take(builder, builder->self, stack, row->self_counts,
                        by_self ? row->by_state : NULL);
        if (g_array_index(builder->depths, uint32_t, index)++ == 0)
            total = take(builder, totals, stack, row->total_counts, by_self ? NULL : row->by_state);
        row->self += self;
        row->total += total;
        row->inlined += frame->inlined ? self : 0;
        if (builder->breakdown->trait <= BREAKDOWN_LINE) {
            struct breakdown_tier *tier =
                tier_of(row, profile_code(builder->profile, frame->code)->tier);
            tier->self += self;
            tier->total += total;
        }
    }
}

static void drop_frames(struct builder *builder, uint32_t stack)
{
    const GArray *frames = frames_of(builder, stack);
    for (size_t i = 0; i < frames->len; i++) {
        const struct frame *frame = &g_array_index(frames, struct frame, i);
        size_t index = row_of_frame(builder, frame);
        g_array_index(builder->depths, uint32_t, index)--;
    }
}

/* "[truncated]" is no code, so it has only the samples that have no other frame. */
static void enter(void *context, uint32_t stack, bool is_sampled)
{
    struct builder *builder = context;
    if (stack != PROFILE_TRUNCATED_STACK) {
        add_frames(builder, stack, builder->total);
    } else if (is_sampled) {
        add_frames(builder, stack, builder->self);
        drop_frames(builder, stack);
    }
}

static void leave(void *builder, uint32_t stack)
{
    if (stack != PROFILE_TRUNCATED_STACK)
        drop_frames(builder, stack);
}

static uint64_t *sum_by_stack_and_state(const struct profile *profile)
{
    uint64_t *sums = g_new0(uint64_t, (size_t)THREAD_STATE_COUNT * profile->stacks->len);
    FOR_EACH_SAMPLE (profile, sample)
        sums[(size_t)THREAD_STATE_COUNT * sample->stack + sample->state] += sample->weight;
    return sums;
}

static void sum_frames(const struct profile *profile, struct breakdown *breakdown)
{
    size_t states = profile->info.is_wall ? THREAD_STATE_COUNT : 1;
    g_autofree uint64_t *by_state = states > 1 ? sum_by_stack_and_state(profile) : NULL;
    const uint64_t *self = by_state ?: profile_sums(profile)->by_stack;
    g_autofree uint64_t *total = stack_totals(profile, self, states);
    g_autofree uint64_t *self_counts = counts_by_stack(profile);
    g_autofree uint64_t *total_counts = stack_totals(profile, self_counts, profile->events->len);
    g_autoptr(GArray) depths = g_array_new(false, true, sizeof(uint32_t));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    struct builder builder = {
        .profile = profile,
        .breakdown = breakdown,
        .depths = depths,
        .frames = frames,
        .states = states,
        .self = {self, self_counts},
        .total = {total, total_counts},
    };
    stack_walk(profile, (struct stack_visitor){enter, leave, &builder});
    row_table_clear(&builder.source_rows);
    row_table_clear(&builder.named_rows);
}

static int compare_tiers(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const struct breakdown_tier *left = a, *right = b;
    return COMPARE(right->self, left->self) ?: COMPARE(right->total, left->total);
}

static int compare_rows(const void *a, const void *b, void *breakdown)
{
    const struct breakdown_row *left = a, *right = b;
    int by_self = COMPARE(right->self, left->self), by_total = COMPARE(right->total, left->total);
    if (by_total && (!by_self || ((struct breakdown *)breakdown)->order == BREAKDOWN_BY_TOTAL))
        return by_total;
    return by_self ?: strcmp(left->name, right->name);
}

static void clear_row(void *pointer)
{
    struct breakdown_row *row = pointer;
    g_free(row->tiers);
    g_free(row->self_counts);
    g_free(row->total_counts);
}

static struct breakdown *create_empty(enum breakdown_trait trait, enum breakdown_order order)
{
    struct breakdown *breakdown = g_new(struct breakdown, 1);
    *breakdown = (struct breakdown){
        .trait = trait,
        .order = order,
        .rows = g_array_new(false, false, sizeof(struct breakdown_row)),
    };
    g_array_set_clear_func(breakdown->rows, clear_row);
    return breakdown;
}

static struct breakdown *finish(struct breakdown *breakdown)
{
    for (size_t i = 0; i < breakdown->rows->len; i++) {
        struct breakdown_row *row = breakdown_row(breakdown, i);
        breakdown->samples += row->self;
        if (row->tier_count > 1)
            g_qsort_with_data(row->tiers, row->tier_count, sizeof *row->tiers, compare_tiers, NULL);
    }
    return breakdown;
}

struct breakdown *breakdown_by_activity(const struct profile *profile,
                                        const struct activities *activities)
{
    struct breakdown *breakdown = create_empty(BREAKDOWN_ACTIVITY, BREAKDOWN_BY_SELF);
    sample_rows_sum_activities(profile, activities, breakdown);
    return finish(breakdown);
}

struct breakdown *breakdown_create(const struct profile *profile, enum breakdown_trait trait,
                                   enum breakdown_order order)
{
    if (trait == BREAKDOWN_ACTIVITY) {
        AUTO(activities) activities = activities_create(profile);
        return breakdown_by_activity(profile, activities);
    }
    struct breakdown *breakdown = create_empty(trait, order);
    (trait >= BREAKDOWN_THREAD ? sample_rows_sum_threads : sum_frames)(profile, breakdown);
    return finish(breakdown);
}

size_t breakdown_rank(struct breakdown *breakdown, size_t limit)
{
    sort_first(breakdown->rows, limit, compare_rows, breakdown);
    return limit ? MIN(limit, breakdown->rows->len) : breakdown->rows->len;
}

void breakdown_destroy(struct breakdown *breakdown)
{
    g_array_unref(breakdown->rows);
    text_table_clear(&breakdown->names);
    g_free(breakdown);
}
