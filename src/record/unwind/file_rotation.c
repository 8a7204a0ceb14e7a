#include "record/unwind/file_rotation.h"

struct noted_site {
    struct unwind_frame frame; /* it holds a reference to the image */
    bool is_leaf;
};

struct noted_stack {
    uint32_t caller, site;
};

struct file_rotation {
    struct unwind_stage *unwind_stage;
    uint64_t interval, next_cut, horizon;
    GArray *sites, *stacks; /* of the current file, by their numbers; NULL if none are kept */
};

static void clear_site(void *site)
{
    image_release(((struct noted_site *)site)->frame.image);
}

struct file_rotation *file_rotation_create(const struct series *series,
                                           struct unwind_stage *unwind_stage, uint64_t start_time,
                                           bool keeps_stacks)
{
    struct file_rotation *rotation = g_new(struct file_rotation, 1);
    *rotation = (struct file_rotation){
        .unwind_stage = unwind_stage,
        .interval = series->interval,
        .next_cut = start_time + series->interval,
        .horizon = series->horizon ? start_time + series->horizon : UINT64_MAX,
    };
    unwind_stage->sampler->totals_due = rotation->next_cut;
    if (keeps_stacks) {
        rotation->sites = g_array_set_size(g_array_new(false, true, sizeof(struct noted_site)), 1);
        g_array_set_clear_func(rotation->sites, clear_site);
        rotation->stacks = g_array_set_size(g_array_new(false, true, sizeof(struct noted_stack)),
                                            PROFILE_TRUNCATED_STACK + 1);
    }
    return rotation;
}

void file_rotation_destroy(struct file_rotation *rotation)
{
    g_clear_pointer(&rotation->sites, g_array_unref);
    g_clear_pointer(&rotation->stacks, g_array_unref);
    g_free(rotation);
}

bool file_rotation_is_due(const struct file_rotation *rotation, uint64_t time)
{
    return time >= rotation->next_cut && rotation->next_cut < rotation->horizon;
}

void file_rotation_note(struct file_rotation *rotation, const struct write_batch *write_batch)
{
    for (size_t i = 0; rotation->sites && i < write_batch->items->len; i++) {
        const struct item *item = &g_array_index(write_batch->items, struct item, i);
        if (item->type == ITEM_SITE) {
            struct noted_site site = {{image_retain(item->image), .address = item->site.address,
                                       .guessed = item->site.guessed},
                                      item->site.is_leaf};
            g_array_append_val(rotation->sites, site);
        } else if (item->type == ITEM_STACK) {
            struct noted_stack stack = {item->stack.caller, item->stack.site};
            g_array_append_val(rotation->stacks, stack);
        }
    }
}

/* Gives a stack of the file that has ended its number in the next. */
static void carry_over(const struct file_rotation *rotation, struct tracked_thread *thread,
                       struct known_stack *known)
{
    struct unwind_stage *unwind_stage = rotation->unwind_stage;
    if (!rotation->stacks || !known->id) {
        *known = (struct known_stack){0};
        return;
    }
    struct stack_request request = {g_array_set_size(unwind_stage->frames, 0),
                                    .is_whole = known->is_whole,
                                    .space = &thread->process->runtime->space};
    for (uint32_t id = known->id; id > PROFILE_TRUNCATED_STACK;) {
        const struct noted_stack *stack = &g_array_index(rotation->stacks, struct noted_stack, id);
        const struct noted_site *site =
            &g_array_index(rotation->sites, struct noted_site, stack->site);
        if (site->is_leaf)
            request.kernel_frames = unwind_stage->frames->len;
        g_array_append_val(unwind_stage->frames, site->frame);
        id = stack->caller;
    }
    known->id = stack_table_intern(&unwind_stage->stacks, &request, &thread->trail,
                                   unwind_stage->write_batch);
}

/* Sampled or not: a listing names its callees by these. */
static void list_code(struct unwind_stage *unwind_stage)
{
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, unwind_stage->processes.processes);
    for (void *value; g_hash_table_iter_next(&processes, NULL, &value);) {
        const struct runtime_process *process = ((struct tracked_process *)value)->runtime;
        const struct range_map *codes = process->space.codes->map;
        for (const struct range *range = range_map_next(codes, 0); range;
             range = range_map_next(codes, range->end))
            write_batch_add(unwind_stage->write_batch,
                            &(struct item){ITEM_RESIDENT, process->target.pid,
                                           .image = image_retain(range->value)});
    }
}

void file_rotation_rotate(struct file_rotation *rotation, uint64_t time)
{
    struct unwind_stage *unwind_stage = rotation->unwind_stage;
    rotation->next_cut +=
        ((time - rotation->next_cut) / rotation->interval + 1) * rotation->interval;
    unwind_stage->sampler->totals_due = rotation->next_cut;

    stack_table_restart(&unwind_stage->stacks);
    unwind_stage->thread_count = 0;
    unwind_stage->markers = (struct unwind_stage_markers){0};
    list_code(unwind_stage);
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, unwind_stage->processes.threads);
    for (void *value; g_hash_table_iter_next(&threads, NULL, &value);) {
        struct tracked_thread *thread = value;
        thread_name_forget_rows(&thread->name);
        thread->process->name.row = 0;
        thread->process->name.row_is_sent = false;
        stack_trail_clear(&thread->trail);
        carry_over(rotation, thread, &thread->running);
        carry_over(rotation, thread, &thread->blocked);
    }
    if (rotation->sites) {
        g_array_set_size(rotation->sites, 1);
        g_array_set_size(rotation->stacks, PROFILE_TRUNCATED_STACK + 1);
    }
}
