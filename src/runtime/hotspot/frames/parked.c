#include "runtime/hotspot/frames/parked.h"

#include "runtime/hotspot/vm/chunks.h"

#define CONTINUATION "jdk.internal.vm.Continuation."

enum {
    WORD = sizeof(uint64_t),
    LINK = 2 * WORD, /* the caller's frame pointer and the return address */
};

static bool is_named(const struct unwind_frame *frame, const char *name)
{
    const struct code *code = code_of(frame->image);
    return code && g_strcmp0(code->function.name, name) == 0;
}

/* While a thread yields, the chunks already get the frames that are still on its stack. */
int hotspot_parked_find(const struct hotspot_walker *walker, const GArray *frames)
{
    int place = -1;
    for (int i = 0; i < (int)frames->len && place < 0; i++)
        if (g_array_index(frames, struct unwind_frame, i).image == &walker->parked_frames->image)
            place = i;
    for (int i = 0; i < place; i++)
        if (is_named(&g_array_index(frames, struct unwind_frame, i), CONTINUATION "doYield"))
            return -1;
    return place;
}

/* In a chunk, a slot that points into the stack counts the words from some base. */
static uint64_t follow(const struct unwind_walk *walk, uint64_t base, int offset)
{
    uint64_t words = 0;
    stack_copy_read(&walk->stack, base + offset, &words);
    return base + words * WORD;
}

static bool walk_chunk(const struct hotspot_walker *walker, struct unwind_walk *walk,
                       uint64_t bottom)
{
    const struct hotspot_frames *frames = walker->frames;
    /* An interpreted callee moves its caller's `sp` down, from where it was. */
    for (uint64_t sp = walk->stack.start + LINK, unextended = sp, pc; sp < bottom - LINK;) {
        if (!stack_copy_read(&walk->stack, sp - WORD, &pc))
            return false;
        pc = arch_code_address(walk->arch, pc);
        uint64_t fp = follow(walk, sp - LINK, 0), before = sp;
        registers_set(&walk->registers, walk->arch->frame_pointer, fp);
        const struct hotspot_blob *blob = hotspot_code_cache_find_complete(walker->cache, pc - 1);
        bool is_interpreted = blob && hotspot_blob_is_interpreter(blob);
        struct unwind_frame frame = {&walker->unknown_method->image, pc - 1, pc,
                                     .sp = is_interpreted ? sp : unextended};
        g_array_append_val(walk->frames, frame);
        if (!blob || hotspot_walker_name(walker, walk) != blob)
            return false;
        if (is_interpreted) {
            int locals_offset = frames->bytecode_offset + WORD;
            if (follow(walk, fp, locals_offset) + WORD >= bottom)
                break;
            sp = fp + LINK;
            unextended = follow(walk, fp, frames->sender_sp_offset);
        } else {
            sp = unextended += blob->header.frame_size;
        }
        if (sp <= before)
            return false;
    }
    return true;
}

/* The frame that called the first of them has stayed on the carrier's stack. */
static void add_entry(const struct hotspot_walker *walker, struct unwind_walk *walk)
{
    uint64_t pc = walker->continuation_return;
    struct unwind_frame frame = {&walker->unknown_method->image, pc - 1, .pc = pc};
    g_array_append_val(walk->frames, frame);
    if (!pc || !hotspot_walker_name(walker, walk))
        g_array_set_size(walk->frames, walk->frames->len - 1);
}

void hotspot_parked_splice(const struct hotspot_walker *walker, struct unwind_walk walk,
                           struct cursor chunks, GArray *frames)
{
    int place = hotspot_parked_find(walker, frames);
    if (place < 0)
        return;
    g_autoptr(GArray) parked = walk.frames = g_array_new(false, false, sizeof(struct unwind_frame));
    walk.is_return = true;
    for (struct hotspot_chunk chunk; cursor_copy(&chunks, &chunk, sizeof chunk);) {
        walk.stack =
            (struct stack_copy){chunk.start, cursor_bytes(&chunks, chunk.size), chunk.size};
        if (chunks.failed || !walk_chunk(walker, &walk, chunk.bottom))
            return;
    }
    if (parked->len == 0 || !is_named(unwind_current(&walk), CONTINUATION "enter"))
        return;
    add_entry(walker, &walk);
    g_array_insert_vals(g_array_remove_index(frames, place), place, parked->data, parked->len);
}
