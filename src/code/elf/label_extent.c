#include "code/elf/label_extent.h"

#include "arch/instruction.h"

enum {
    LONGEST_ROUTINE = 1 << 20,
    LONGEST_SWITCH = 4096, /* of code that only an indirect jump reaches */
};

struct routine {
    const struct instruction_set *set;
    uint64_t start;
    size_t size;
    const uint8_t *bytes;
    uint8_t *lengths; /* of the instruction that was reached at each offset, or 0 */
    bool owns_callees;
    bool jumps_indirectly;
};

static bool decode(const struct routine *routine, uint64_t offset, struct instruction *instruction)
{
    return offset < routine->size &&
           routine->set->decode(routine->bytes + offset, routine->size - offset,
                                routine->start + offset, instruction);
}

static void mark_reached(struct routine *routine)
{
    g_autoptr(GArray) pending = g_array_new(false, true, sizeof(uint64_t));
    g_array_set_size(pending, 1);
    for (size_t i = 0; i < pending->len; i++) {
        uint64_t offset = g_array_index(pending, uint64_t, i);
        struct instruction step;
        for (; decode(routine, offset, &step) && !routine->lengths[offset]; offset += step.length) {
            routine->lengths[offset] = step.length;
            const struct instruction_operand *target = instruction_operand(&step, OPERAND_TARGET);
            if (target && (step.flow != FLOW_CALL || routine->owns_callees))
                g_array_append_vals(pending, &(uint64_t){target->value - routine->start}, 1);
            routine->jumps_indirectly |= step.flow == FLOW_JUMP && !target;
            if (!instruction_falls_through(&step))
                break;
        }
    }
}

static bool is_padding(const struct routine *routine, size_t from, size_t to)
{
    struct instruction step;
    while (from < to && decode(routine, from, &step) &&
           (step.flags & INSTRUCTION_NOP || step.flow == FLOW_TRAP))
        from += step.length;
    return from >= to;
}

/* What is reached beyond a longer gap is another routine, which this one jumps to. */
static size_t measure(const struct routine *routine, size_t longest_gap)
{
    size_t end = 0;
    for (size_t offset = 0; offset < routine->size; offset++) {
        if (!routine->lengths[offset])
            continue;
        if (offset > end + longest_gap && !is_padding(routine, end, offset))
            break;
        end = MAX(end, offset + routine->lengths[offset]);
    }
    return end;
}

uint64_t label_find_end(const struct elf_image *image, struct extent room, bool has_local_symbols)
{
    size_t wanted = MIN(room.end - room.start, LONGEST_ROUTINE);
    g_autofree uint8_t *bytes = g_malloc(wanted), *lengths = g_malloc0(wanted);
    struct routine routine = {
        .set = image->arch->instruction_set,
        .start = room.start,
        .size = elf_image_read(image, room.start, bytes, wanted),
        .bytes = bytes,
        .lengths = lengths,
        .owns_callees = has_local_symbols,
    };
    mark_reached(&routine);
    if (!has_local_symbols)
        return room.start + measure(&routine, routine.jumps_indirectly ? LONGEST_SWITCH : 0);
    return room.start + (routine.jumps_indirectly ? routine.size : measure(&routine, routine.size));
}
