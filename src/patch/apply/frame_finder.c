#include "patch/apply/frame_finder.h"

#include "base/clock.h"
#include "base/containers/each.h"

enum {
    LARGEST_STACK = 64 << 20,
};

struct frame_finder {
    struct runtime_process *process;
    GArray *mappings;
    GHashTable *stacks; /* of GBytes, by thread */
};

struct frame_finder *frame_finder_create(struct runtime_process *process)
{
    struct frame_finder *finder = g_new(struct frame_finder, 1);
    *finder = (struct frame_finder){
        process, maps_read(process->target.pid),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref)};
    return finder;
}

void frame_finder_destroy(struct frame_finder *finder)
{
    g_array_unref(finder->mappings);
    g_hash_table_unref(finder->stacks);
    g_free(finder);
}

void frame_finder_forget(struct frame_finder *finder, const struct stopper *thread)
{
    g_hash_table_remove(finder->stacks, GINT_TO_POINTER(thread->tid));
}

static uint64_t stack_size(const struct frame_finder *finder, uint64_t sp)
{
    FOR_EACH_IN (finder->mappings, struct map_entry, entry)
        if (sp >= entry->start && sp < entry->end)
            return MIN(entry->end - sp, LARGEST_STACK);
    return 0;
}

static struct stack_copy stack_of(struct frame_finder *finder, pid_t tid, uint64_t sp)
{
    GBytes *copy = g_hash_table_lookup(finder->stacks, GINT_TO_POINTER(tid));
    if (!copy) {
        uint64_t size = stack_size(finder, sp);
        uint8_t *bytes = g_malloc(size);
        copy = g_bytes_new_take(bytes, target_read_some(&finder->process->target, sp, bytes, size));
        g_hash_table_insert(finder->stacks, GINT_TO_POINTER(tid), copy);
    }
    return (struct stack_copy){sp, g_bytes_get_data(copy, NULL), g_bytes_get_size(copy)};
}

static bool is_suspect(struct code_zone zone, uint64_t word)
{
    uint64_t address = arch_code_address(arch_host(), word);
    return (zone.edge && address == zone.edge) || zone.holds(zone.context, address);
}

/* A word that points into the zone may be left over from long ago, and only a walk can tell. */
static bool has_frame_in(struct unwind_walk *walk, struct code_zone zone, uint64_t suspect)
{
    g_autoptr(GArray) frames = walk->frames =
        g_array_new(false, false, sizeof(struct unwind_frame));
    uint64_t innermost = walk->registers.value[walk->arch->stack_pointer], pc = walk->registers.pc;
    bool is_whole = unwind_stack(walk), is_at_edge = false;
    FOR_EACH_IN (frames, struct unwind_frame, frame) {
        if (frame->sp == innermost && frame->pc == pc)
            continue;
        if (zone.holds(zone.context, frame->pc))
            return true;
        is_at_edge |= frame->pc == zone.edge;
    }
    return (is_at_edge && zone.edge && !unwind_follows_call(walk, zone.edge)) ||
           (!is_whole && suspect && walk->registers.value[walk->arch->stack_pointer] <= suspect);
}

bool frame_finder_search(struct frame_finder *finder, const struct stopper *thread,
                         struct code_zone zone)
{
    const struct arch *arch = arch_host();
    struct unwind_walk walk = runtime_process_walk(finder->process);
    arch->registers_from_ptrace(thread->words, &walk.registers);
    uint64_t sp = walk.registers.value[arch->stack_pointer], word;
    walk.tid = thread->tid;
    walk.time = clock_now();
    walk.stack = stack_of(finder, thread->tid, sp);

    uint64_t suspect = 0; /* the highest place of a word that points inside */
    bool needs_walk = false;
    if (registers_get(&walk.registers, arch->entry_rule.return_register, &word) &&
        (needs_walk = is_suspect(zone, word)) && word != zone.edge)
        suspect = sp;
    for (uint64_t at = sp; stack_copy_read(&walk.stack, at, &word); at += sizeof word) {
        if (!is_suspect(zone, word))
            continue;
        needs_walk = true;
        suspect = word == zone.edge ? suspect : at;
    }
    return needs_walk && has_frame_in(&walk, zone, suspect);
}
