#include "patch/vacate.h"

#include "arch/mover.h"
#include "base/clock.h"

enum {
    LARGEST_STACK = 64 << 20,
    GATE_COUNT = 2,
};

struct zone {
    const struct freeze *freeze;
    struct runtime_process *process;
    const struct edit_record *outgoing;
    GArray *mappings;
    uint64_t start, end;
    uint64_t gates[GATE_COUNT]; /* safe places that threads pass; 0: none */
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
    zone->gates[0] = zone->start;
    zone->gates[1] =
        record->gate - record->address < zone->start - record->address ? record->gate : 0;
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

/* No other thread runs while the traps are there, and this one can start none. */
static void run_to_gate(const struct zone *zone, struct stopper *thread, uint64_t patience)
{
    const struct instruction_mover *mover = arch_host()->mover;
    uint8_t saved[GATE_COUNT][sizeof mover->trap];
    bool is_set[GATE_COUNT];
    for (size_t i = 0; i < GATE_COUNT; i++)
        is_set[i] = zone->gates[i] &&
                    target_read(zone->freeze->target, zone->gates[i], saved[i], mover->trap_size) &&
                    freeze_write(zone->freeze, zone->gates[i], mover->trap, mover->trap_size);
    enum freeze_stop stop = freeze_run(thread, patience);
    uint64_t *pc = &thread->words[arch_host()->ptrace_program_counter];
    bool is_at_gate = false;
    for (size_t i = 0; i < GATE_COUNT; i++) {
        if (is_set[i])
            freeze_write(zone->freeze, zone->gates[i], saved[i], mover->trap_size);
        is_at_gate |= is_set[i] && *pc - mover->trap_advance == zone->gates[i];
    }
    if (stop == FREEZE_AT_TRAP && is_at_gate) {
        *pc -= mover->trap_advance;
        stopper_write_registers(thread);
    } else if (stop == FREEZE_AT_TRAP) {
        thread->signal = SIGTRAP;
    } else if (stop == FREEZE_BEFORE_CALL) {
        freeze_settle(thread);
    }
}

pid_t vacate(const struct freeze *freeze, struct runtime_process *process,
             const struct edit_record *outgoing, const struct edit_record *incoming,
             uint64_t patience)
{
    AUTO_CLEAR(zone) zone = {freeze, process, outgoing, maps_read(process->target.pid),
                             .start = UINT64_MAX};
    include(&zone, outgoing);
    include(&zone, incoming);
    for (size_t i = 0; i < freeze->threads->len; i++) {
        struct stopper *thread = freeze_thread(freeze, i);
        if (!is_in_the_way(&zone, thread))
            continue;
        /* A signal's handler may wait for the threads that we hold. */
        if (thread->signal)
            return thread->tid;
        run_to_gate(&zone, thread, patience);
        if (is_in_the_way(&zone, thread))
            return thread->tid;
    }
    return 0;
}
