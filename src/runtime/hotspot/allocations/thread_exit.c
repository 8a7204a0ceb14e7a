#include "runtime/hotspot/allocations/thread_exit.h"

#include "arch/aarch64/aarch64.h"
#include "arch/instruction.h"
#include "base/containers/each.h"
#include "code/elf/frames.h"

#define THREAD_EXIT "_ZN10JavaThread4exitEbNS_8ExitTypeE"
#define CLEANUP "_ZN11JvmtiExport14cleanup_threadEP10JavaThread"

enum {
    LONGEST_EXIT = 1 << 16,
    LONGEST_SETUP = 2 /* instructions before the call, that load its argument */
};

struct function {
    uint64_t start;
    struct cursor bytes;
    GArray *instructions;
};

static uint64_t target_of(const struct instruction *instruction)
{
    const struct instruction_operand *target = instruction_operand(instruction, OPERAND_TARGET);
    return target ? target->value : 0;
}

static bool soon_calls(const struct function *function, uint64_t address, uint64_t callee)
{
    unsigned passed = 0;
    FOR_EACH_IN (function->instructions, struct instruction, each) {
        if (each->address != address)
            continue;
        if (each->flow != FLOW_NEXT || passed++ == LONGEST_SETUP)
            return each->flow == FLOW_CALL && target_of(each) == callee;
        address += each->length;
    }
    return false;
}

static const uint8_t *bytes_of(const struct function *function,
                               const struct instruction *instruction)
{
    return function->bytes.next + (instruction->address - function->start);
}

/* `cmp qword [...], 0` and then `je` or `jne`. The pointer is never 1. */
static bool fix_x86_64(const struct function *function, const struct instruction *branch,
                       struct hotspot_exit_fix *fix)
{
    const struct instruction *test = branch - 1;
    const uint8_t *bytes = bytes_of(function, test), *jump = bytes_of(function, branch);
    const uint8_t rex_w = 0x48, with_byte = 0x83, compare = 7, equal = 4, two_bytes = 0x0f;
    *fix = (struct hotspot_exit_fix){branch->address - 1, 1};
    return test->length >= 4 && (bytes[0] & ~1) == rex_w && bytes[1] == with_byte &&
           (bytes[2] >> 3 & 7) == compare && bytes[test->length - 1] == 0 &&
           (jump[*jump == two_bytes] & 0xe) == equal;
}

/* `cbz` or `cbnz`, whose lowest bits are its register. The frame pointer is never 0. */
static bool fix_aarch64(const struct function *function, const struct instruction *branch,
                        struct hotspot_exit_fix *fix)
{
    const uint8_t *bytes = bytes_of(function, branch), cbz = 0xb4, register_bits = 31;
    *fix = (struct hotspot_exit_fix){branch->address, (bytes[0] & ~register_bits) | AARCH64_FP};
    return (bytes[3] & ~1) == cbz;
}

bool hotspot_exit_fix_find(struct elf_image *library, struct hotspot_exit_fix *fix)
{
    uint64_t start = elf_image_locate(library, 0, THREAD_EXIT),
             cleanup = elf_image_locate(library, 0, CLEANUP);
    g_autoptr(GArray) extents = elf_unwind_extents(library->elf);
    struct extent extent;
    if (!start || !cleanup || !elf_find_extent(extents, start, &extent))
        return false;
    struct cursor rest = elf_loaded_from(library->elf, start);
    g_autoptr(GArray) instructions = g_array_new(false, false, sizeof(struct instruction));
    struct function function = {start, cursor_slice(&rest, MIN(extent.end - start, LONGEST_EXIT)),
                                instructions};
    struct instruction next;
    for (rest = function.bytes; library->arch->instruction_set->decode(
             rest.next, cursor_left(&rest), start + (rest.next - function.bytes.next), &next);
         cursor_bytes(&rest, next.length))
        g_array_append_val(instructions, next);

    unsigned count = 0;
    bool is_known = false;
    for (size_t i = 1; i < instructions->len; i++) {
        const struct instruction *branch = &g_array_index(instructions, struct instruction, i);
        if (branch->flow != FLOW_BRANCH ||
            !(soon_calls(&function, target_of(branch), cleanup) ||
              soon_calls(&function, branch->address + branch->length, cleanup)))
            continue;
        count++;
        is_known =
            (library->arch == &aarch64_arch ? fix_aarch64 : fix_x86_64)(&function, branch, fix);
    }
    return count == 1 && is_known;
}
