#include "patch/apply/vacate.h"

#include "arch/editing.h"
#include "base/clock.h"
#include "patch/apply/resume.h"

#define FIRST_RUN (50 * MICROSECOND)

enum {
    LARGEST_STACK = 64 << 20,
};

struct zone {
    const struct freeze *freeze;
    struct runtime_process *process;
    const struct edit_record *outgoing;
    GArray *mappings;
    uint64_t start, end;
    uint64_t barriers[VACATE_BARRIER_COUNT]; /* safe places that threads pass; 0: none */
    uint8_t covered[VACATE_BARRIER_COUNT][INSTRUCTION_MAX_LENGTH];
};

static void zone_clear(struct zone *zone)
{
    g_array_unref(zone->mappings);
}

static void include(struct zone *zone, const struct edit_record *record)
{
    if (!record)
        return;
    const struct disasm_range *last = edit_record_change(record, record->changes->len - 1);
    zone->start = MIN(zone->start, record->address + edit_record_change(record, 0)->offset);
    zone->end = MAX(zone->end, record->address + last->offset + last->size);
    zone->barriers[0] = zone->start;
    zone->barriers[1] =
        record->barrier - record->address < zone->start - record->address ? record->barrier : 0;
}

static bool holds(const struct zone *zone, uint64_t address)
{
    return (address > zone->start && address < zone->end) ||
           (zone->outgoing && edit_record_has_detour_at(zone->outgoing, address));
}

static uint64_t stack_size(const struct zone *zone, uint64_t sp)
{
    for (size_t i = 0; i < zone->mappings->len; i++) {
        const struct map_entry *entry = &g_array_index(zone->mappings, struct map_entry, i);
        if (sp >= entry->start && sp < entry->end)
            return MIN(entry->end - sp, LARGEST_STACK);
    }
    return 0;
}

/* A word that points into the zone may be left over from long ago, and only a walk can tell. */
static bool has_frame_in(const struct zone *zone, const struct stopper *thread,
                         const struct registers *registers, struct stack_copy stack,
                         uint64_t suspect)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct unwind_frame));
    struct unwind_walk walk = runtime_process_walk(zone->process);
    walk.tid = thread->tid;
    walk.time = clock_now();
    walk.registers = *registers;
    walk.stack = stack;
    walk.frames = frames;
    bool is_whole = unwind_stack(&walk);
    for (size_t i = 0; i < frames->len; i++)
        if (holds(zone, g_array_index(frames, struct unwind_frame, i).pc))
            return true;
    return !is_whole && walk.registers.value[walk.arch->stack_pointer] <= suspect;
}

static bool is_in_the_way(const struct zone *zone, const struct stopper *thread)
{
    const struct arch *arch = arch_host();
    struct registers registers;
    arch->registers_from_ptrace(thread->words, &registers);
    if (holds(zone, registers.pc))
        return true;
    uint64_t sp = registers.value[arch->stack_pointer], size = stack_size(zone, sp), word;
    g_autofree uint8_t *bytes = g_malloc(size);
    struct stack_copy stack = {sp, bytes, target_read_some(zone->freeze->target, sp, bytes, size)};
    uint64_t suspect = 0;
    if (registers_get(&registers, arch->entry_rule.return_register, &word) &&
        holds(zone, arch_code_address(arch, word)))
        suspect = sp;
    for (uint64_t at = sp; stack_copy_read(&stack, at, &word); at += sizeof word)
        if (holds(zone, arch_code_address(arch, word)))
            suspect = at;
    return suspect && has_frame_in(zone, thread, &registers, stack, suspect);
}

/* Reads the instruction at a barrier, and says whether a jump can take its place. */
static bool read_barrier(struct zone *zone, size_t index)
{
    uint64_t barrier = zone->barriers[index];
    uint8_t *bytes = zone->covered[index];
    size_t size = target_read_some(zone->freeze->target, barrier, bytes, INSTRUCTION_MAX_LENGTH);
    struct instruction instruction;
    return arch_host()->instruction_set->decode(bytes, size, barrier, &instruction) &&
           instruction.length >= arch_editing(arch_host())->self_jump_size;
}

/* A thread waits at a jump to itself. A trap would end the process if we were killed. */
static void close_barriers(struct zone *zone, struct guard *guard)
{
    const struct arch_editing *editing = arch_editing(arch_host());
    g_autoptr(GArray) undo = g_array_new(false, false, sizeof(struct guard_write));
    for (size_t i = 0; i < VACATE_BARRIER_COUNT; i++)
        if (zone->barriers[i] && read_barrier(zone, i))
            g_array_append_val(undo, ((struct guard_write){zone->barriers[i], zone->covered[i],
                                                           editing->self_jump_size}));
    if (guard_set_plan(guard, undo, (struct extent){0}))
        FOR_EACH_IN (undo, struct guard_write, barrier)
            freeze_write(zone->freeze, barrier->address, editing->self_jump, barrier->size);
}

/* No other thread runs meanwhile. */
static bool run_out_of_the_way(const struct zone *zone, struct stopper *thread, uint64_t patience)
{
    /* A signal's handler may wait for the threads that we hold. */
    bool may_go_on = !thread->signal;
    for (uint64_t run = FIRST_RUN, spent = 0; may_go_on && spent < patience;
         spent += run, run *= 2) {
        may_go_on = resume_briefly(thread, MIN(run, patience - spent));
        if (!is_in_the_way(zone, thread))
            return true;
    }
    return false;
}

pid_t vacate(struct guard *guard, struct runtime_process *process,
             const struct edit_record *outgoing, const struct edit_record *incoming,
             uint64_t patience)
{
    const struct freeze *freeze = guard->freeze;
    AUTO_CLEAR(zone) zone = {freeze, process, outgoing, maps_read(process->target.pid),
                             .start = UINT64_MAX};
    include(&zone, outgoing);
    include(&zone, incoming);
    pid_t obstacle = 0;
    bool are_barriers_closed = false;
    FOR_EACH_IN (freeze->threads, struct stopper, thread) {
        if (obstacle || !is_in_the_way(&zone, thread))
            continue;
        if (!are_barriers_closed)
            close_barriers(&zone, guard);
        are_barriers_closed = true;
        if (!run_out_of_the_way(&zone, thread, patience))
            obstacle = thread->tid;
    }
    guard_make_writes(guard);
    return obstacle;
}
