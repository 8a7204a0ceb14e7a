#include "patch/apply/swap.h"

#include "arch/editing.h"
#include "base/clock.h"
#include "base/error.h"

static bool write_record(const struct freeze *freeze, struct edit_record *record)
{
    record->time = clock_now();
    g_autoptr(GByteArray) bytes = edit_record_encode(record);
    return bytes->len <= record->end - record->start &&
           freeze_write(freeze, record->start + EDIT_DETOURS_OFFSET,
                        bytes->data + EDIT_DETOURS_OFFSET, bytes->len - EDIT_DETOURS_OFFSET) &&
           freeze_write(freeze, record->start, bytes->data, EDIT_DETOURS_OFFSET);
}

enum guard_result swap_put_record(struct guard *guard, struct edit_record *record, GError **error)
{
    enum guard_result mapped = guard_map_record(guard, edit_record_mapping(record), error);
    if (mapped != GUARD_DONE || write_record(guard->freeze, record))
        return mapped;
    error_set_errno(error, "cannot write to process %d", guard->freeze->target->pid);
    return GUARD_FAILED;
}

static size_t start_size(const struct disasm_range *piece)
{
    return MIN(piece->size, arch_editing(arch_host())->self_jump_size);
}

static void add_starts(GArray *writes, uint64_t address, const GArray *pieces, const uint8_t *code)
{
    FOR_EACH_IN (pieces, const struct disasm_range, piece)
        g_array_append_val(writes, ((struct guard_write){address + piece->offset,
                                                         code + piece->offset, start_size(piece)}));
}

static void add_rests(GArray *writes, uint64_t address, const GArray *pieces, const uint8_t *code)
{
    FOR_EACH_IN (pieces, const struct disasm_range, piece) {
        size_t offset = piece->offset + start_size(piece), size = piece->size - start_size(piece);
        if (size)
            g_array_append_val(writes,
                               ((struct guard_write){address + offset, code + offset, size}));
    }
}

/* One that is too short for the jump gets its own byte, which shows that it can be written. */
static bool block_starts(const struct freeze *freeze, const GArray *starts)
{
    const struct arch_editing *editing = arch_editing(arch_host());
    FOR_EACH_IN (starts, const struct guard_write, start)
        if (!freeze_write(freeze, start->address,
                          start->size < editing->self_jump_size ? start->bytes : editing->self_jump,
                          start->size))
            return false;
    return true;
}

bool swap_begin(struct guard *guard, const struct swap *swap, GError **error)
{
    g_autoptr(GArray) undo = g_array_new(false, false, sizeof(struct guard_write));
    g_autoptr(GArray) finish = g_array_new(false, false, sizeof(struct guard_write));
    add_starts(undo, swap->address, swap->pieces, swap->live);
    add_rests(finish, swap->address, swap->pieces, swap->wanted);
    add_starts(finish, swap->address, swap->pieces, swap->wanted);
    return (guard_set_plan(guard, undo, swap->if_undone) && block_starts(guard->freeze, undo) &&
            guard_set_plan(guard, finish, swap->if_done)) ||
           error_set_errno(error,
                           "the code cannot be written, as when it is mapped shared and read-only");
}
