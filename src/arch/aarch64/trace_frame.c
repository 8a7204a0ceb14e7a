/*
 * What AArch64 instructions do to a frame; see arch/tracing.h. A call spoils the link register, so
 * a path that runs past one into another function finds nothing.
 */
#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/encoding.h"
#include "arch/instruction.h"
#include "arch/tracing.h"

enum {
    EDGE_REACH = 8,            /* how many instructions a table may lag behind */
    CONSTANT = REGISTER_COUNT, /* as the base of a value: zero */
};

static bool is_on_stack(struct value value)
{
    return value.base == AARCH64_SP || value.base == AARCH64_FP;
}

static struct value load(const struct path *path, struct value address)
{
    return is_on_stack(address) ? path_load(path, address) : unknown;
}

/* Only what a prologue saves is remembered. No other store lands on the slots of those. */
static void store(struct path *path, struct value address, struct value value)
{
    uint32_t wanted = aarch64_arch.callee_saved | 1U << AARCH64_LR;
    bool is_saved = value.stored || (value.base < REGISTER_COUNT && wanted >> value.base & 1);
    if (is_saved && is_address(address) && is_on_stack(address))
        path_store(path, address, value);
}

static struct value general(const struct path *path, unsigned number)
{
    return number == AARCH64_SP ? (struct value){.base = CONSTANT} : path->registers[number];
}

static void execute_access(struct path *path, const struct a64_access *access)
{
    struct value base = path->registers[access->base];
    for (unsigned i = 0; i < access->count && !access->is_vector; i++) {
        struct value address = plus(base, access->offset + (int64_t)i * access->size);
        unsigned number = access->registers[i];
        if (access->is_load && number != AARCH64_SP)
            path->registers[number] = access->size == 8 ? load(path, address) : unknown;
        else if (!access->is_load && access->size == 8)
            store(path, address, general(path, number));
    }
    if (access->writeback)
        path->registers[access->base] = plus(base, access->writeback);
}

/* The value that a data instruction gives its register. Large frames need a constant in another. */
static struct value result_of(const struct path *path, uint32_t word)
{
    int64_t amount;
    struct value second = general(path, a64_rm(word));
    if (a64_is_sum(word, &amount))
        return plus(path->registers[a64_rn(word)], amount);
    if (a64_is(word, 0xffe0ffe0, 0xaa0003e0)) /* mov */
        return second;
    if (a64_is(word, 0x7fe00000, 0x52800000)) /* movz */
        return (struct value){CONSTANT, .offset = a64_bits(word, 5, 16)};
    if (a64_is(word, 0xbfe0fc00, 0x8b206000) && second.base == CONSTANT) /* add and sub, for sp */
        return plus(path->registers[a64_rn(word)],
                    a64_bits(word, 30, 1) ? -second.offset : second.offset);
    if (a64_is(word, 0xffff8000, 0xdac10000)) /* signing, and its check */
        return general(path, a64_rd(word));
    return unknown;
}

static void execute_data(struct path *path, uint32_t word)
{
    struct a64_access access;
    if (a64_decode_access(word, &access)) {
        execute_access(path, &access);
        return;
    }
    struct value result = result_of(path, word);
    uint32_t written = a64_written_registers(word);
    path_forget(path, written);
    if (written >> a64_rd(word) & 1)
        path->registers[a64_rd(word)] = result;
}

/* Makes the rule for a path that is about to go back to `target`. */
static enum outcome conclude(const struct path *path, struct value target, struct frame_rule *rule)
{
    if (target.stored ? !is_on_stack(target) : target.base >= AARCH64_SP || target.offset != 0)
        return DEAD_END;
    struct value cfa = path->registers[AARCH64_SP];
    /* V8 drops a varying number of arguments. */
    bool is_loose =
        !is_address(cfa) || !is_on_stack(cfa) || (target.stored && target.base != cfa.base);
    if (is_loose)
        cfa = target.stored ? (struct value){target.base, .offset = target.offset + 8}
                            : (struct value){.base = AARCH64_SP};
    *rule = (struct frame_rule){
        .type = RULE_OFFSETS,
        .cfa_register = cfa.base,
        .cfa_offset = cfa.offset,
        .cfa_is_loose = is_loose,
        .return_register = target.stored ? NO_REGISTER : target.base,
        .return_offset = target.stored ? target.offset - cfa.offset : 0,
    };
    path_find_origins(path, aarch64_arch.callee_saved, rule);
    return FOUND;
}

/* In code that keeps a frame pointer, it points at the frame's record by the time of a call. */
static enum outcome conclude_at_call(struct path *path, struct frame_rule *rule)
{
    struct value record = path->registers[AARCH64_FP];
    path_forget(path, UINT32_MAX);
    path->registers[AARCH64_FP] = load(path, record);
    return conclude(path, load(path, plus(record, 8)), rule);
}

static enum outcome jump_indirectly(struct tracing *tracing, const struct path *path,
                                    unsigned through, struct frame_rule *rule)
{
    /* These two carry tail calls and veneers. */
    if (through == AARCH64_IP0 || through == AARCH64_IP1)
        return conclude(path, path->registers[AARCH64_LR], rule);
    if (tracing->at_indirect_jump.type == RULE_NONE)
        conclude(path, path->registers[AARCH64_LR], &tracing->at_indirect_jump);
    return DEAD_END;
}

static enum outcome step(struct tracing *tracing, struct path *path, struct frame_rule *rule)
{
    size_t size = A64_SIZE;
    const uint8_t *bytes = tracing_fetch(tracing, path->pc, &size);
    struct instruction instruction;
    if (!aarch64_instruction_set.decode(bytes, size, path->pc, &instruction))
        return DEAD_END;
    uint32_t word = a64_word(bytes);
    const struct instruction_operand *target = instruction_operand(&instruction, OPERAND_TARGET);
    path->pc += A64_SIZE;

    switch (instruction.flow) {
    case FLOW_NEXT:
        execute_data(path, word);
        break;
    case FLOW_BRANCH:
        tracing_branch(tracing, path, target->value);
        break;
    case FLOW_JUMP:
        if (!target)
            return jump_indirectly(tracing, path, a64_rn(word), rule);
        path->pc = target->value;
        break;
    case FLOW_CALL:
        if (tracing->request->keeps_frame_pointer)
            return conclude_at_call(path, rule);
        path_forget(path, ~(aarch64_arch.callee_saved | 1U << AARCH64_SP));
        break;
    case FLOW_RETURN: /* retaa has 31 in the place of the register */
        return conclude(path, path->registers[MIN(a64_rn(word), AARCH64_LR)], rule);
    case FLOW_TRAP:
        return DEAD_END;
    }
    return GO_ON;
}

bool aarch64_trace_frame(const struct trace_request *request, struct frame_rule *rule)
{
    return tracing_run(request, step, true, rule);
}

/* LLVM before 15 describes a prologue only at its end, and an epilogue not at all. */
void aarch64_correct_rule(const struct trace_request *request, struct frame_rule *rule)
{
    uint32_t written = 0;
    uint8_t before[EDGE_REACH * A64_SIZE];
    size_t size = sizeof before;
    /* The code may start less than that before the pc. */
    while (size > 0 && memory_read(request->code, request->pc - size, before, size) != size)
        size -= A64_SIZE;
    for (size_t at = 0; at < size; at += A64_SIZE)
        written |= a64_written_registers(a64_word(before + at));

    struct frame_rule traced;
    if (written & (1U << AARCH64_SP | 1U << AARCH64_FP) &&
        tracing_run(request, step, false, &traced) && !traced.cfa_is_loose)
        *rule = traced;
}
