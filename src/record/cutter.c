#include "record/cutter.h"

struct noted_site {
    struct unwind_frame frame; /* it holds a reference to the image */
    bool is_leaf;
};

struct noted_stack {
    uint32_t caller, site;
};

struct cutter {
    struct tracker *tracker;
    uint64_t interval, next_cut, horizon;
    GArray *sites, *stacks; /* of the current file, by their numbers; NULL if none are kept */
};

static void clear_site(void *site)
{
    image_release(((struct noted_site *)site)->frame.image);
}

struct cutter *cutter_create(const struct series *series, struct tracker *tracker,
                             uint64_t start_time, bool keeps_stacks)
{
    struct cutter *cutter = g_new(struct cutter, 1);
    *cutter = (struct cutter){
        .tracker = tracker,
        .interval = series->interval,
        .next_cut = start_time + series->interval,
        .horizon = series->horizon ? start_time + series->horizon : UINT64_MAX,
    };
    tracker->sampler->totals_due = cutter->next_cut;
    if (keeps_stacks) {
        cutter->sites = g_array_set_size(g_array_new(false, true, sizeof(struct noted_site)), 1);
        g_array_set_clear_func(cutter->sites, clear_site);
        cutter->stacks = g_array_set_size(g_array_new(false, true, sizeof(struct noted_stack)),
                                          PROFILE_TRUNCATED_STACK + 1);
    }
    return cutter;
}

void cutter_destroy(struct cutter *cutter)
{
    g_clear_pointer(&cutter->sites, g_array_unref);
    g_clear_pointer(&cutter->stacks, g_array_unref);
    g_free(cutter);
}

bool cutter_is_due(const struct cutter *cutter, uint64_t time)
{
    return time >= cutter->next_cut && cutter->next_cut < cutter->horizon;
}

void cutter_note(struct cutter *cutter, const struct parcel *parcel)
{
    for (size_t i = 0; cutter->sites && i < parcel->items->len; i++) {
        const struct item *item = &g_array_index(parcel->items, struct item, i);
        if (item->type == ITEM_SITE) {
            struct noted_site site = {{image_retain(item->image), .address = item->site.address,
                                       .guessed = item->site.guessed},
                                      item->site.is_leaf};
            g_array_append_val(cutter->sites, site);
        } else if (item->type == ITEM_STACK) {
            struct noted_stack stack = {item->stack.caller, item->stack.site};
            g_array_append_val(cutter->stacks, stack);
        }
    }
}

/* Gives a stack of the file that has ended its number in the next. */
static void carry_over(const struct cutter *cutter, struct family_thread *thread,
                       struct known_stack *known)
{
    struct tracker *tracker = cutter->tracker;
    if (!cutter->stacks || !known->id) {
        *known = (struct known_stack){0};
        return;
    }
    struct stack_request request = {g_array_set_size(tracker->frames, 0),
                                    .is_whole = known->is_whole,
                                    .space = &thread->process->runtime->space};
    for (uint32_t id = known->id; id > PROFILE_TRUNCATED_STACK;) {
        const struct noted_stack *stack = &g_array_index(cutter->stacks, struct noted_stack, id);
        const struct noted_site *site =
            &g_array_index(cutter->sites, struct noted_site, stack->site);
        if (site->is_leaf)
            request.kernel_frames = tracker->frames->len;
        g_array_append_val(tracker->frames, site->frame);
        id = stack->caller;
    }
    known->id = stack_table_intern(&tracker->stacks, &request, &thread->trail, tracker->parcel);
}

/* Sampled or not: a listing names its callees by these. */
static void list_code(struct tracker *tracker)
{
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, tracker->family.processes);
    for (void *value; g_hash_table_iter_next(&processes, NULL, &value);) {
        const struct runtime_process *process = ((struct family_process *)value)->runtime;
        const struct range_map *codes = process->space.codes->map;
        for (const struct range *range = range_map_next(codes, 0); range;
             range = range_map_next(codes, range->end))
            parcel_add(tracker->parcel, &(struct item){ITEM_RESIDENT, process->target.pid,
                                                       .image = image_retain(range->value)});
    }
}

void cutter_cut(struct cutter *cutter, uint64_t time)
{
    struct tracker *tracker = cutter->tracker;
    cutter->next_cut += ((time - cutter->next_cut) / cutter->interval + 1) * cutter->interval;
    tracker->sampler->totals_due = cutter->next_cut;

    stack_table_restart(&tracker->stacks);
    tracker->thread_count = 0;
    tracker->markers = (struct tracker_markers){0};
    list_code(tracker);
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, tracker->family.threads);
    for (void *value; g_hash_table_iter_next(&threads, NULL, &value);) {
        struct family_thread *thread = value;
        thread_name_forget_rows(&thread->name);
        thread->process->name.row = 0;
        thread->process->name.row_is_sent = false;
        stack_trail_clear(&thread->trail);
        carry_over(cutter, thread, &thread->running);
        carry_over(cutter, thread, &thread->blocked);
    }
    if (cutter->sites) {
        g_array_set_size(cutter->sites, 1);
        g_array_set_size(cutter->stacks, PROFILE_TRUNCATED_STACK + 1);
    }
}
