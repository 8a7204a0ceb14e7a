#include "patch/apply/divert.h"

#include "arch/editing.h"
#include "base/clock.h"
#include "base/error.h"
#include "patch/apply/resume.h"
#include "patch/apply/swap.h"

#define FIRST_RUN (50 * MICROSECOND)
#define LONGEST_RUN (20 * MILLISECOND)

static uint64_t *pc_of(struct stopper *thread)
{
    return &thread->words[arch_host()->ptrace_program_counter];
}

static bool is_jump(const struct edit_record *record, uint64_t address)
{
    FOR_EACH_IN (record->changes, struct disasm_range, change)
        if (record->address + change->offset == address)
            return true;
    return false;
}

/* Where the copy has the instruction at an address of the function; 0 if control may stay there. */
static uint64_t copy_of(const struct edit_record *record, uint64_t address)
{
    if (address - record->address >= record->original->len || is_jump(record, address))
        return 0;
    FOR_EACH_IN (record->origins, struct edit_origin, origin)
        if (origin->origin == address && origin->is_instruction)
            return origin->address;
    return 0;
}

/* The unwinder shows a frame in the copy at its origin. */
static bool holds(const void *record, uint64_t address)
{
    return edit_record_has_detour_at(record, address) || copy_of(record, address);
}

/* No call is ever copied, so such a frame is one that a signal has interrupted. */
static bool has_open_handler(struct hold *hold, const struct edit_record *record)
{
    FOR_EACH_IN (hold->freeze.threads, struct stopper, thread)
        if (frame_finder_search(hold->frames, thread, (struct code_zone){holds, .context = record}))
            return true;
    return false;
}

static size_t capacity_for(const struct edit_record *record)
{
    size_t size = arch_editing(arch_host())->self_jump_size;
    FOR_EACH_IN (record->changes, struct disasm_range, change)
        size += change->size;
    return size;
}

/* One that is to take up a system call has yet to come back from it. */
static void note_place(struct stopper *thread, GArray *places)
{
    if (!resume_is_in_call(thread))
        g_array_append_vals(places, pc_of(thread), 1);
}

static void move(struct stopper *thread, uint64_t address)
{
    *pc_of(thread) = address;
    stopper_write_registers(thread);
}

static GArray *find_pieces(const struct edit_record *record, const uint8_t *live,
                           const GByteArray *version)
{
    GArray *pieces = g_array_new(false, false, sizeof(struct disasm_range));
    FOR_EACH_IN (record->changes, struct disasm_range, change)
        if (memcmp(live + change->offset, version->data + change->offset, change->size) == 0)
            g_array_append_vals(pieces, change, 1);
    return pieces;
}

static bool is_as_planned(const struct edit_record *record, const uint8_t *live)
{
    FOR_EACH_IN (record->origins, struct edit_origin, origin) {
        size_t offset = origin->origin - record->address;
        if (origin->is_instruction && live[offset] != record->original->data[offset])
            return false;
    }
    g_autoptr(GArray) pieces = find_pieces(record, live, record->original);
    return pieces->len == record->changes->len;
}

enum guard_result divert_insert(struct hold *hold, struct edit_record *record, GArray *places,
                                GError **error)
{
    g_autofree uint8_t *live = g_malloc(record->original->len);
    if (!target_read(hold->freeze.target, record->address, live, record->original->len) ||
        !is_as_planned(record, live) || has_open_handler(hold, record))
        return GUARD_AGAIN;
    AUTO_CLEAR(guard) guard = {&hold->freeze, .capacity = capacity_for(record)};
    enum guard_result result = guard_begin(&guard, error) ?: swap_put_record(&guard, record, error);
    if (result != GUARD_DONE)
        return result;
    if (!freeze_write(&hold->freeze, record->address, live, 1) ||
        !guard_set_plan(&guard, NULL, (struct extent){0})) {
        error_set_errno(error, "its code cannot be written");
        return GUARD_FAILED;
    }
    FOR_EACH_IN (hold->freeze.threads, struct stopper, thread) {
        uint64_t copy = copy_of(record, *pc_of(thread));
        if (copy)
            move(thread, copy);
        note_place(thread, places);
    }
    struct swap swap = {record->address, record->changes, live, .wanted = record->edited->data};
    return swap_begin(&guard, &swap, error) ? GUARD_DONE : GUARD_FAILED;
}

static bool can_go_back(const struct edit_record *record, uint64_t pc)
{
    struct edit_origin origin = edit_record_origin(record, pc);
    return !edit_record_has_detour_at(record, pc) || (origin.is_exact && origin.address == pc);
}

static uint64_t next_exact(const struct edit_record *record, uint64_t pc)
{
    FOR_EACH_IN (record->origins, struct edit_origin, origin)
        if (origin->address > pc && origin->is_exact)
            return origin->address;
    return 0;
}

/* Lets a thread that is inside a probe run to a jump to itself at the probe's end. */
static bool finish_probe(struct hold *hold, struct guard *guard, const struct edit_record *record,
                         struct stopper *thread)
{
    const struct arch_editing *editing = arch_editing(arch_host());
    for (uint64_t run = FIRST_RUN; !can_go_back(record, *pc_of(thread)); run *= 2) {
        if (thread->signal || run > LONGEST_RUN)
            return false;
        uint64_t barrier = next_exact(record, *pc_of(thread));
        uint8_t covered[sizeof editing->self_jump];
        g_autoptr(GArray) undo = g_array_new(false, false, sizeof(struct guard_write));
        g_array_append_val(undo, ((struct guard_write){barrier, covered, editing->self_jump_size}));
        if (target_read(hold->freeze.target, barrier, covered, editing->self_jump_size) &&
            guard_set_plan(guard, undo, (struct extent){0}))
            freeze_write(&hold->freeze, barrier, editing->self_jump, editing->self_jump_size);
        resume_briefly(thread, run);
        guard_make_writes(guard);
        frame_finder_forget(hold->frames, thread);
    }
    return true;
}

enum guard_result divert_remove(struct hold *hold, const struct edit_record *record, GArray *places,
                                GError **error)
{
    if (!edit_record_is_mapped(record, hold->freeze.target))
        return GUARD_DONE;
    g_autofree uint8_t *live = g_malloc0(record->original->len);
    target_read_some(hold->freeze.target, record->address, live, record->original->len);
    AUTO_CLEAR(guard) guard = {&hold->freeze, .capacity = capacity_for(record)};
    enum guard_result begun = guard_begin(&guard, error);
    if (begun != GUARD_DONE)
        return begun;
    FOR_EACH_IN (hold->freeze.threads, struct stopper, thread)
        if (!finish_probe(hold, &guard, record, thread))
            return GUARD_AGAIN;

    g_autoptr(GArray) jumps = find_pieces(record, live, record->edited);
    struct swap swap = {record->address, jumps, live, .wanted = record->original->data};
    if (!swap_begin(&guard, &swap, error))
        return GUARD_FAILED;
    guard_make_writes(&guard);
    FOR_EACH_IN (hold->freeze.threads, struct stopper, thread) {
        if (jumps->len)
            note_place(thread, places);
        if (edit_record_has_detour_at(record, *pc_of(thread)))
            move(thread, edit_record_origin(record, *pc_of(thread)).origin);
    }
    return !has_open_handler(hold, record) &&
                   guard_set_plan(&guard, NULL, edit_record_mapping(record))
               ? GUARD_DONE
               : GUARD_AGAIN;
}
