#include "record/file/stack_table.h"

/* Memory must level off. What is forgotten is sent again, and the reader merges the two. */
enum {
    MAX_SITES = 170000, /* just what fits tables of 4 and 8 MB */
    MAX_STACKS = 340000
};

enum {
    SITE_GUESSED = 1,
    SITE_LEAF = 2,
    SITE_FLAG_BITS = 2
};

struct step {
    uint64_t address;
    uint32_t key; /* the image's serial, and flags */
    uint32_t stack;
};

static uint32_t intern_site(struct stack_table *table, const struct step *step, struct image *image,
                            const struct address_space *space, struct write_batch *write_batch)
{
    uint32_t *id = id_table_slot(&table->sites, step->address, step->key);
    if (*id)
        return *id;
    struct item item = {ITEM_SITE, space->target->pid, image_retain(image),
                        .site = {step->address, step->key & SITE_GUESSED, step->key & SITE_LEAF}};
    if (code_of(image) && (*id_table_slot(&table->codes, image_serial(image), 0))++ == 0) {
        code_complete(code_of(image), target_memory(space->target));
        item.mappings = address_space_share_mappings(space);
    }
    write_batch_add(write_batch, &item);
    return *id = ++table->site_count;
}

static uint32_t intern_stack(struct stack_table *table, uint32_t caller, uint32_t site,
                             struct write_batch *write_batch)
{
    uint32_t *id = id_table_slot(&table->stacks, caller, site);
    if (!*id) {
        *id = PROFILE_TRUNCATED_STACK + ++table->stack_count;
        write_batch_add(write_batch, &(struct item){ITEM_STACK, .stack = {caller, site}});
    }
    return *id;
}

static struct step step_of(const struct sink_stack *stack, size_t depth)
{
    size_t index = stack->frames->len - 1 - depth;
    const struct unwind_frame *frame = &g_array_index(stack->frames, struct unwind_frame, index);
    uint32_t flags =
        (frame->guessed ? SITE_GUESSED : 0) | (index == stack->kernel_frames ? SITE_LEAF : 0);
    return (struct step){frame->address,
                         .key = image_serial(frame->image) << SITE_FLAG_BITS | flags};
}

static size_t shared_depth(const struct sink_stack *stack, const struct stack_trail *trail)
{
    size_t depth = 0, limit = MIN(trail->steps->len, stack->frames->len);
    for (; trail->is_whole == stack->is_whole && depth < limit; depth++) {
        struct step step = step_of(stack, depth);
        const struct step *last = &g_array_index(trail->steps, struct step, depth);
        if (step.address != last->address || step.key != last->key)
            break;
    }
    return depth;
}

uint32_t stack_table_intern(struct stack_table *table, const struct sink_stack *stack,
                            struct stack_trail *trail, struct write_batch *write_batch)
{
    if (table->sites.count >= MAX_SITES || table->stacks.count >= MAX_STACKS)
        stack_table_clear(table);
    if (!trail->steps)
        trail->steps = g_array_new(false, false, sizeof(struct step));
    size_t depth = trail->restarts == table->restarts ? shared_depth(stack, trail) : 0;
    size_t count = stack->frames->len;
    trail->restarts = table->restarts;
    trail->is_whole = stack->is_whole;
    struct step *steps = (struct step *)g_array_set_size(trail->steps, count)->data;

    uint32_t root = stack->is_whole && count > 0 ? 0 : PROFILE_TRUNCATED_STACK;
    uint32_t id = depth ? steps[depth - 1].stack : root;
    for (; depth < count; depth++) {
        struct image *image =
            g_array_index(stack->frames, struct unwind_frame, count - 1 - depth).image;
        steps[depth] = step_of(stack, depth);
        uint32_t site = intern_site(table, &steps[depth], image, stack->space, write_batch);
        id = intern_stack(table, id, site, write_batch);
        steps[depth].stack = id;
    }
    return id;
}

void stack_table_restart(struct stack_table *table)
{
    stack_table_clear(table);
    table->site_count = table->stack_count = 0;
    table->restarts++;
}

void stack_table_clear(struct stack_table *table)
{
    id_table_clear(&table->sites);
    id_table_clear(&table->stacks);
    id_table_clear(&table->codes);
}

void stack_trail_clear(struct stack_trail *trail)
{
    g_clear_pointer(&trail->steps, g_array_unref);
}
