/* What x86-64 instructions do to a frame; see arch/tracing.h. */
#include "arch/tracing.h"
#include "arch/x86_64/decode.h"
#include "arch/x86_64/x86_64.h"

static unsigned register_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? x86_64_register_number(operand->reg.value)
                                                        : NO_REGISTER;
}

static void push(struct path *path, struct value value)
{
    struct value *rsp = &path->registers[X86_64_RSP];
    *rsp = plus(*rsp, -8);
    path_store(path, *rsp, value);
}

static struct value pop(struct path *path)
{
    struct value *rsp = &path->registers[X86_64_RSP];
    struct value value = path_load(path, *rsp);
    *rsp = plus(*rsp, 8);
    return value;
}

static struct value address_of(const struct path *path, const ZydisDecodedOperand *operand)
{
    unsigned base = x86_64_register_number(operand->mem.base);
    if (base == NO_REGISTER || operand->mem.index != ZYDIS_REGISTER_NONE)
        return unknown;
    return plus(path->registers[base], operand->mem.disp.value);
}

static struct value value_of(const struct path *path, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        struct value address = address_of(path, operand);
        bool on_stack = address.base == X86_64_RSP || address.base == X86_64_RBP;
        return on_stack ? path_load(path, address) : unknown;
    }
    return register_of(operand) == NO_REGISTER ? unknown : path->registers[register_of(operand)];
}

/* Spills must leave room for pushes, which matter more. */
static void assign(struct path *path, const ZydisDecodedOperand *operand, struct value value)
{
    if (register_of(operand) != NO_REGISTER) {
        path->registers[register_of(operand)] = value;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64 &&
               path->slot_count < TRACING_MAX_SLOTS / 2 &&
               address_of(path, operand).base == X86_64_RSP) {
        path_store(path, address_of(path, operand), value);
    }
}

/* Makes the rule for a path that is about to go back to `target`. */
static enum outcome conclude(const struct path *path, struct value target, struct frame_rule *rule)
{
    if (target.base == NO_REGISTER || (!target.stored && target.offset != 0))
        return DEAD_END;
    struct frame_rule found = x86_64_arch.entry_rule;
    if (target.stored) {
        found.cfa_register = target.base;
        found.cfa_offset = target.offset + 8;
    } else {
        /* It is already popped, as when V8 drops a varying number of arguments. */
        found.return_register = target.base;
        found.cfa_offset = 0;
    }
    /* A subroutine that shares its caller's frame may keep its return address anywhere in it. */
    struct value rsp = path->registers[X86_64_RSP];
    if (is_address(rsp) && rsp.base == X86_64_RSP && found.cfa_register == X86_64_RSP) {
        found.return_offset += found.cfa_offset - rsp.offset;
        found.cfa_offset = rsp.offset;
    }
    path_find_origins(path, x86_64_arch.callee_saved, &found);
    *rule = found;
    return FOUND;
}

/* At `mov rbp, rsp` the caller's rbp is on top of the stack, and the return address below it. */
static enum outcome conclude_at_prologue(struct path *path, struct frame_rule *rule)
{
    if (path->after_call)
        return DEAD_END;
    path->registers[X86_64_RBP] = pop(path);
    return conclude(path, pop(path), rule);
}

static void execute_data(struct path *path, const struct x86_64_decoded *decoded)
{
    const ZydisDecodedOperand *source = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    unsigned target = register_of(&decoded->operands[0]);
    bool is_sum = mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB;

    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
        push(path, value_of(path, &decoded->operands[0]));
    } else if (mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_POPFQ) {
        struct value value = pop(path);
        if (mnemonic == ZYDIS_MNEMONIC_POP)
            assign(path, &decoded->operands[0], value);
    } else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        path->registers[X86_64_RSP] = path->registers[X86_64_RBP];
        path->registers[X86_64_RBP] = pop(path);
    } else if (mnemonic == ZYDIS_MNEMONIC_MOV &&
               (target != NO_REGISTER || decoded->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)) {
        assign(path, &decoded->operands[0], value_of(path, source));
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA && target != NO_REGISTER) {
        path->registers[target] = address_of(path, source);
    } else if (is_sum && target != NO_REGISTER && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        int64_t amount = source->imm.value.s;
        path->registers[target] =
            plus(path->registers[target], mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount);
    } else {
        path_forget(path, x86_64_written_registers(decoded));
    }
}

static enum outcome execute_call(struct tracing *tracing, struct path *path,
                                 struct frame_rule *rule)
{
    if (tracing->request->keeps_frame_pointer) {
        *rule = x86_64_arch.frame_pointer_rule;
        return FOUND;
    }
    path_forget(path, ~(x86_64_arch.callee_saved | 1U << X86_64_RSP));
    path->after_call = true;
    tracing_postpone(tracing, path, path->pc);
    return DEAD_END;
}

static enum outcome execute(struct tracing *tracing, struct path *path,
                            const struct x86_64_decoded *decoded, struct frame_rule *rule)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    path->pc += decoded->instruction.length;

    switch (decoded->instruction.meta.category) {
    case ZYDIS_CATEGORY_RET:
        return conclude(path, pop(path), rule);
    case ZYDIS_CATEGORY_CALL:
        return execute_call(tracing, path, rule);
    case ZYDIS_CATEGORY_COND_BR:
        tracing_branch(tracing, path, path->pc + first->imm.value.u);
        return GO_ON;
    case ZYDIS_CATEGORY_UNCOND_BR:
        if (first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            path->pc += first->imm.value.u;
            return GO_ON;
        }
        if (tracing->at_indirect_jump.type == RULE_NONE)
            conclude(path, pop(path), &tracing->at_indirect_jump);
        return DEAD_END;
    default:
        break;
    }
    if (mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_UD2 ||
        mnemonic == ZYDIS_MNEMONIC_HLT)
        return DEAD_END;
    if (tracing->request->keeps_frame_pointer && mnemonic == ZYDIS_MNEMONIC_MOV &&
        register_of(first) == X86_64_RBP && register_of(&decoded->operands[1]) == X86_64_RSP)
        return conclude_at_prologue(path, rule);
    execute_data(path, decoded);
    /* V8 leaves a frame by `mov rbp, [rbp]` and `add rsp`; until then, rbp describes it. */
    if (tracing->request->keeps_frame_pointer && mnemonic == ZYDIS_MNEMONIC_MOV &&
        register_of(first) == X86_64_RBP &&
        same(path->registers[X86_64_RBP], (struct value){X86_64_RBP, .stored = true})) {
        *rule = x86_64_arch.frame_pointer_rule;
        return FOUND;
    }
    return GO_ON;
}

static enum outcome step(struct tracing *tracing, struct path *path, struct frame_rule *rule)
{
    size_t size = INSTRUCTION_MAX_LENGTH;
    const uint8_t *bytes = tracing_fetch(tracing, path->pc, &size);
    struct x86_64_decoded decoded = {0};
    return x86_64_decode_fully(bytes, size, &decoded) ? execute(tracing, path, &decoded, rule)
                                                      : DEAD_END;
}

bool x86_64_trace_frame(const struct trace_request *request, struct frame_rule *rule)
{
    return tracing_run(request, step, true, rule);
}
