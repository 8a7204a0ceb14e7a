#include "export/firefox/tables.h"

#include "export/firefox/head.h"

/* It holds only in its round, so that thousands of threads need not each clear all of them. */
struct memo {
    uint32_t round;
    uint32_t row; /* one more than its index */
};

struct firefox_tables firefox_tables_create(const struct profile *profile)
{
    return (struct firefox_tables){
        .profile = profile,
        .stacks = g_array_new(false, false, sizeof(struct firefox_stack)),
        .frames = g_array_new(false, false, sizeof(struct firefox_frame)),
        .functions = g_array_new(false, false, sizeof(uint32_t)),
        .round = 1,
        .all_functions = function_list_create(profile),
        .rows_of_functions = g_array_new(false, true, sizeof(struct memo)),
        .rows_of_stacks = g_array_new(false, true, sizeof(struct memo)),
        .missing = g_array_new(false, false, sizeof(uint32_t)),
        .expanded = g_array_new(false, false, sizeof(struct frame)),
    };
}

void firefox_tables_restart(struct firefox_tables *tables)
{
    tables->round++;
    g_array_set_size(tables->stacks, 0);
    g_array_set_size(tables->frames, 0);
    g_array_set_size(tables->functions, 0);
    row_table_clear(&tables->frame_ids);
    row_table_clear(&tables->stack_ids);
}

void firefox_tables_clear(struct firefox_tables *tables)
{
    firefox_tables_restart(tables);
    function_list_clear(&tables->all_functions);
    GArray *arrays[] = {
        tables->stacks,         tables->frames,  tables->functions, tables->rows_of_functions,
        tables->rows_of_stacks, tables->missing, tables->expanded};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
}

static uint32_t *recall(const struct firefox_tables *tables, GArray *memos, uint32_t index)
{
    if (index >= memos->len)
        g_array_set_size(memos, index + 1);
    struct memo *memo = &g_array_index(memos, struct memo, index);
    if (memo->round != tables->round)
        *memo = (struct memo){tables->round, 0};
    return &memo->row;
}

static uint32_t index_of_function(struct firefox_tables *tables, const struct frame *frame)
{
    uint32_t listed = function_list_add(&tables->all_functions, frame);
    uint32_t *row = recall(tables, tables->rows_of_functions, listed);
    if (!*row)
        *row = g_array_append_val(tables->functions, listed)->len;
    return *row - 1;
}

/* These two return one more than the stack's index. */
static uint32_t push_row(struct firefox_tables *tables, uint32_t prefix, struct firefox_frame frame)
{
    uint32_t *frame_id =
        row_table_slot(&tables->frame_ids, frame.function,
                       (uint64_t)frame.line << 32 | frame.depth << 8 | frame.category);
    if (!*frame_id)
        *frame_id = g_array_append_val(tables->frames, frame)->len;
    struct firefox_stack row = {prefix, *frame_id - 1};
    uint32_t *id = row_table_slot(&tables->stack_ids, row.prefix, row.frame);
    if (!*id)
        *id = g_array_append_val(tables->stacks, row)->len;
    return *id;
}

static uint32_t row_of_stack(struct firefox_tables *tables, uint32_t stack)
{
    const struct profile *profile = tables->profile;
    GArray *missing = g_array_set_size(tables->missing, 0), *frames = tables->expanded;
    uint32_t row = 0;
    for (; stack && !(row = *recall(tables, tables->rows_of_stacks, stack));
         stack = profile_stack(profile, stack)->caller)
        g_array_append_val(missing, stack);
    for (size_t i = missing->len; i-- > 0;) {
        stack = g_array_index(missing, uint32_t, i);
        frame_expand(profile, profile_stack(profile, stack)->location, g_array_set_size(frames, 0));
        for (uint32_t depth = 0; depth < frames->len; depth++) {
            const struct frame *frame = &g_array_index(frames, struct frame, depth);
            row = push_row(tables, row,
                           (struct firefox_frame){index_of_function(tables, frame),
                                                  profile_source(profile, frame->source)->line,
                                                  depth, frame->kind});
        }
        *recall(tables, tables->rows_of_stacks, stack) = row;
    }
    return row;
}

/* A thread that is not running shows as idle, which its innermost frame decides. */
uint32_t firefox_tables_add(struct firefox_tables *tables, const struct thread_sample *sample)
{
    uint32_t index = row_of_stack(tables, sample->stack) - 1;
    if (sample->state == THREAD_RUNNING)
        return index;
    struct firefox_frame frame = *firefox_frame(tables, firefox_stack(tables, index)->frame);
    frame.category = FIREFOX_CATEGORY_IDLE;
    return push_row(tables, firefox_stack(tables, index)->prefix, frame) - 1;
}
