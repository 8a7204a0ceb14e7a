/*
 * Compiled methods have frames of a fixed size and use x29 like any register. The interpreter and
 * most stubs chain theirs through x29. On the way into and out of a frame, the return address is in
 * the link register; anywhere else that register is stale, and would pass for a caller.
 */
#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/encoding.h"
#include "arch/instruction.h"
#include "base/binary/bytes.h"
#include "runtime/hotspot/frames/frames.h"

#define POP_RECORD 0xa8c17bfdU /* ldp x29, x30, [sp], #16 */

enum {
    SENDER_SP = -8,
    METHOD = -24,
    BYTECODE = -72,
    OLD_SENDER_REGISTER = 13, /* it holds the caller's sp in a call to the interpreter */
    NEW_SENDER_REGISTER = 19, /* from JDK 20 on */

    /* In instructions. */
    LONGEST_PROLOGUE = 32,
    LONGEST_EPILOGUE = 6,
    LONGEST_THROW = 40,
};

/* Outside the blob it is 0, which is a trap. */
static uint32_t word_at(const struct hotspot_search *search, uint64_t address)
{
    const struct code *code = search->blob->code;
    struct cursor bytes = cursor_of(code->bytes);
    cursor_bytes(&bytes, address - code->address);
    return cursor_u32(&bytes);
}

static bool writes_sp(uint32_t word)
{
    return a64_written_registers(word) >> AARCH64_SP;
}

static bool is_pop_record(uint32_t word)
{
    return word == POP_RECORD;
}

/* The last instruction of some kind on the straight path to the pc, or 0. */
static uint64_t look_back(const struct hotspot_search *search, int reach, bool (*is)(uint32_t))
{
    for (uint64_t at = search->pc - A64_SIZE; reach-- > 0; at -= A64_SIZE) {
        uint32_t word = word_at(search, at);
        struct instruction instruction;
        if (!aarch64_instruction_set.decode((const uint8_t *)&word, A64_SIZE, at, &instruction) ||
            !instruction_falls_through(&instruction))
            break;
        if (is(word))
            return at;
    }
    return 0;
}

/* The return address is in the link register, and x29 is the caller's. */
static bool propose_linked(struct hotspot_search *search, uint64_t sp)
{
    struct hotspot_link link = {.pc = hotspot_register(search, AARCH64_LR), .sp = sp};
    return link.pc && search->propose(search, link);
}

/* Before its frame is whole, a method has changed nothing but sp and perhaps x29. */
static bool propose_in_prologue(struct hotspot_search *search, uint64_t entry)
{
    int64_t depth = 0, amount;
    bool is_saved = false;
    if (search->pc - entry > (uint64_t)LONGEST_PROLOGUE * A64_SIZE)
        return false;
    for (uint64_t at = entry; at < search->pc; at += A64_SIZE) {
        uint32_t word = word_at(search, at);
        struct a64_access access;
        if (a64_decode_access(word, &access) && access.base == AARCH64_SP) {
            depth -= access.writeback;
            is_saved |= access.count == 2 && access.registers[1] == AARCH64_LR;
        } else if (writes_sp(word) && a64_is_sum(word, &amount)) {
            depth -= amount;
        } else if (writes_sp(word)) {
            return false;
        }
        if (is_saved && depth >= search->blob->header.frame_size)
            return false;
    }
    return is_saved ? search->propose(search, hotspot_link_at(search->sp + depth))
                    : propose_linked(search, search->sp + depth);
}

/* For an interrupted method, at the instructions where its frame is not at its full size. */
static bool propose_partial(struct hotspot_search *search)
{
    const struct hotspot_header *header = &search->blob->header;
    uint64_t pc = search->pc, entry = header->is_osr ? header->osr_entry : header->verified_entry;
    bool is_in_call_stub = header->stubs && pc >= header->stubs && pc < header->exception_handler;
    if (header->frame_size == 0 || is_in_call_stub || pc < header->verified_entry)
        return propose_linked(search, search->sp);
    return propose_in_prologue(search, entry) ||
           (look_back(search, LONGEST_EPILOGUE, writes_sp) && hotspot_propose_traced(search));
}

static bool leave_method(struct hotspot_search *search)
{
    return (!search->walk->is_return && propose_partial(search)) ||
           hotspot_propose_sized(search, search->has_called_java) ||
           hotspot_propose_traced(search) || propose_linked(search, search->sp);
}

static bool leave_stub(struct hotspot_search *search)
{
    struct hotspot_link chained = hotspot_link_at(search->fp + 16);
    bool is_return = search->walk->is_return;
    chained.is_certain = is_return && search->pc == search->call_stub_return;
    if (chained.is_certain)
        return search->propose(search, chained);
    return (is_return && hotspot_propose_sized(search, false)) ||
           (search->blob->type == HOTSPOT_DISPATCH && propose_linked(search, search->sp)) ||
           hotspot_propose_traced(search) || search->propose(search, chained) ||
           hotspot_propose_sized(search, false) || propose_linked(search, search->sp);
}

static bool leave_adapter(struct hotspot_search *search)
{
    return propose_linked(search, search->sp) ||
           propose_linked(search, hotspot_register(search, OLD_SENDER_REGISTER)) ||
           propose_linked(search, hotspot_register(search, NEW_SENDER_REGISTER)) ||
           hotspot_propose_traced(search);
}

/* A callee's locals may lie in what its interpreted caller does not use, above that one's sp. */
static uint64_t sender_in(const struct hotspot_search *search, unsigned number, uint64_t least)
{
    return MAX(hotspot_register(search, number) & ~UINT64_C(15), least);
}

/* Interpreted methods end in `mov sp, x29; POP_RECORD; and sp, SENDER, -16; ...`. */
static bool leave_after_exit(struct hotspot_search *search, uint64_t pop)
{
    uint64_t move = pop + A64_SIZE, sp = search->sp;
    for (int left = LONGEST_EPILOGUE; left > 0 && !writes_sp(word_at(search, move)); left--)
        move += A64_SIZE;
    unsigned sender = a64_rn(word_at(search, move));
    if (!writes_sp(word_at(search, move)) || sender >= AARCH64_FP)
        return false;
    if (search->pc == pop) {
        struct hotspot_link link = hotspot_link_at(sp + 16);
        link.sp = sender_in(search, sender, link.sp);
        return search->propose(search, link);
    }
    if (propose_linked(search, search->pc <= move ? sender_in(search, sender, sp) : sp))
        return true;
    /* One that throws has pushed the exception and the return address, and then two more words. */
    for (uint64_t end = sp + 16; end <= sp + 32; end += 16)
        if (search->propose(search, (struct hotspot_link){.pc_slot = end - 8, .sp = end}))
            return true;
    return false;
}

/* The `stp xzr, SENDER, [sp, #64]` that chains a new frame to its caller's, or 0. */
static uint64_t find_chaining(const struct hotspot_search *search)
{
    const struct code *code = search->blob->code;
    for (uint64_t at = code->address; at < code->address + code->size; at += A64_SIZE)
        if (a64_is(word_at(search, at), 0xffff83ff, 0xa90403ff))
            return at;
    return 0;
}

static bool sets_fp(uint32_t word)
{
    return a64_written_registers(word) >> AARCH64_FP & 1;
}

static bool leave_before_entry(struct hotspot_search *search, uint64_t chaining)
{
    struct hotspot_link link = {.pc = hotspot_register(search, AARCH64_LR), .sp = search->sp};
    if (look_back(search, LONGEST_EPILOGUE, sets_fp))
        link = hotspot_link_at(search->fp + 16);
    link.sp = sender_in(search, a64_bits(word_at(search, chaining), 10, 5), link.sp);
    search->activation = HOTSPOT_METHOD_IN_REGISTER;
    return search->propose(search, link);
}

static bool leave_interpreter(struct hotspot_search *search)
{
    enum hotspot_blob_type type = search->blob->type;
    if (type == HOTSPOT_METHOD_ENTRY) {
        uint64_t chaining = find_chaining(search);
        if (!chaining) /* an intrinsic, which needs no frame */
            return leave_adapter(search);
        if (search->pc <= chaining)
            return leave_before_entry(search, chaining);
    }
    if (!search->walk->is_return || type == HOTSPOT_THROWING) {
        int reach = type == HOTSPOT_THROWING ? LONGEST_THROW : LONGEST_EPILOGUE;
        uint64_t pop = is_pop_record(word_at(search, search->pc))
                           ? search->pc
                           : look_back(search, reach, is_pop_record);
        if (pop && leave_after_exit(search, pop))
            return true;
    }
    struct hotspot_link link = hotspot_link_at(search->fp + 16);
    uint64_t sender;
    if (search->fp <= search->sp || !unwind_read(search->walk, search->fp + SENDER_SP, &sender))
        return false;
    link.sp = MAX(link.sp, sender);
    link.is_certain = true;
    search->activation = HOTSPOT_FRAME_BUILT;
    return search->propose(search, link);
}

static unsigned relocation_format_bits(G_GNUC_UNUSED unsigned version)
{
    return 1;
}

/* It is the last value that is given to w1: by movn, or by orr if its ones lie together. */
static int32_t trap_request(struct cursor before_call)
{
    const size_t reach = 64, size = cursor_left(&before_call);
    for (size_t back = A64_SIZE; back <= MIN(size, reach); back += A64_SIZE) {
        uint32_t word = a64_word(before_call.end - back);
        if (a64_is(word, 0x7fe0001f, 0x12800001))
            return ~(int32_t)a64_bits(word, 5, 16);
        if (a64_is(word, 0x7f8003ff, 0x320003e1)) {
            /* The upper half of a 64-bit one is all ones, and drops out. */
            unsigned rotation = a64_bits(word, 16, 5);
            uint64_t ones = (UINT64_C(2) << a64_bits(word, 10, 5)) - 1;
            return (int32_t)(uint32_t)((ones << 32 | ones) >> rotation);
        }
    }
    return 0;
}

const struct hotspot_frames hotspot_frames_aarch64 = {
    .arch = &aarch64_arch,
    .shapes = &hotspot_shapes_aarch64,
    .leave_method = leave_method,
    .leave_interpreter = leave_interpreter,
    .leave_adapter = leave_adapter,
    .leave_stub = leave_stub,
    .method_register = 12,
    .bytecode_register = 22,
    .sender_sp_offset = SENDER_SP,
    .method_offset = METHOD,
    .bytecode_offset = BYTECODE,
    .frames_overlap = true,
    .relocation_format_bits = relocation_format_bits,
    .trap_request = trap_request,
};
