#include "patch/apply/vacate.h"

#include "arch/editing.h"
#include "base/clock.h"
#include "patch/apply/frame_finder.h"
#include "patch/apply/resume.h"

#define FIRST_RUN (50 * MICROSECOND)

struct zone {
    const struct freeze *freeze;
    struct frame_finder *frames;
    const struct edit_record *outgoing;
    uint64_t start, end;
    uint64_t detour;                         /* where the jump at `start` leads, if there is one */
    uint64_t barriers[VACATE_BARRIER_COUNT]; /* safe places that threads pass; 0: none */
    uint8_t covered[VACATE_BARRIER_COUNT][INSTRUCTION_MAX_LENGTH];
};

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

/* A moved loop never comes back to the zone's start, but passes the start of its detour. */
static uint64_t find_detour(const struct zone *zone)
{
    const struct edit_record *record = zone->outgoing;
    size_t offset = record ? zone->start - record->address : 0;
    struct instruction first;
    if (!record ||
        !arch_host()->instruction_set->decode(record->edited->data + offset,
                                              record->edited->len - offset, zone->start, &first))
        return 0;
    const struct instruction_operand *target = instruction_operand(&first, OPERAND_TARGET);
    return first.flow == FLOW_JUMP && target && edit_record_has_detour_at(record, target->value)
               ? target->value
               : 0;
}

static bool holds(const void *context, uint64_t address)
{
    const struct zone *zone = context;
    return (address > zone->start && address < zone->end) ||
           (zone->outgoing && edit_record_has_detour_at(zone->outgoing, address));
}

static bool is_in_the_way(const struct zone *zone, struct stopper *thread)
{
    uint64_t *pc = &thread->words[arch_host()->ptrace_program_counter];
    if (zone->detour && *pc == zone->detour) {
        *pc = zone->start;
        stopper_write_registers(thread);
    }
    return holds(zone, *pc) ||
           frame_finder_search(zone->frames, thread, (struct code_zone){holds, zone, zone->start});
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
        frame_finder_forget(zone->frames, thread);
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
    AUTO(frame_finder) frames = frame_finder_create(process);
    struct zone zone = {freeze, frames, outgoing, .start = UINT64_MAX};
    include(&zone, outgoing);
    include(&zone, incoming);
    zone.barriers[2] = zone.detour = find_detour(&zone);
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
