/*
 * Finds a frame's shape without unwind tables, by running the code ahead of the pc in the abstract.
 * Whatever a function has done to the stack it must undo before it returns, so any path to a `ret`
 * shows where the return address and the saved registers are now. Unlike reading the prologue, this
 * needs no function start, and is right in prologues and epilogues too.
 */
#include <Zydis/Zydis.h>

#include "arch/traced_value.h"
#include "arch/x86_64/x86_64.h"
#include "base/id_table.h"

enum {
    MAX_INSTRUCTIONS = 4096,
    MAX_PATHS = 48,
    MAX_WRITES = 32,
    WINDOW = 512
};

struct path {
    uint64_t pc;
    struct value registers[X86_64_REGISTER_COUNT];
    struct {
        struct value address, value;
    } writes[MAX_WRITES]; /* to the stack, since the pc */
    unsigned write_count;
    bool after_call; /* which may not return, so what follows may be another function */
};

struct tracer {
    const struct trace_request *request;
    ZydisDecoder decoder;
    struct id_table visited;
    struct path paths[MAX_PATHS];
    unsigned path_count;
    struct frame_rule at_indirect_jump; /* a tail call, unless it is a switch */
    uint64_t window_start;
    size_t window_size;
    uint8_t window[WINDOW];
};

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

enum outcome {
    GO_ON,
    DEAD_END,
    FOUND
};

static unsigned dwarf_number(ZydisRegister name)
{
    static const uint8_t first_eight[] = {X86_64_RAX, X86_64_RCX, X86_64_RDX, X86_64_RBX,
                                          X86_64_RSP, X86_64_RBP, X86_64_RSI, X86_64_RDI};
    if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15)
        return NO_REGISTER;
    unsigned index = name - ZYDIS_REGISTER_RAX;
    return index < 8 ? first_eight[index] : index;
}

static unsigned register_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? dwarf_number(operand->reg.value)
                                                        : NO_REGISTER;
}

static struct value load(const struct path *path, struct value address)
{
    for (unsigned i = path->write_count; i-- > 0;)
        if (same(path->writes[i].address, address))
            return path->writes[i].value;
    return stored_at(address);
}

static void write_slot(struct path *path, struct value address, struct value value)
{
    unsigned slot = 0;
    while (slot < path->write_count && !same(path->writes[slot].address, address))
        slot++;
    slot = slot < MAX_WRITES ? slot : MAX_WRITES - 1;
    path->write_count += slot == path->write_count;
    path->writes[slot].address = address;
    path->writes[slot].value = value;
}

static void push(struct path *path, struct value value)
{
    struct value *rsp = &path->registers[X86_64_RSP];
    *rsp = plus(*rsp, -8);
    write_slot(path, *rsp, value);
}

static struct value pop(struct path *path)
{
    struct value *rsp = &path->registers[X86_64_RSP];
    struct value value = load(path, *rsp);
    *rsp = plus(*rsp, 8);
    return value;
}

static struct value address_of(const struct path *path, const ZydisDecodedOperand *operand)
{
    unsigned base = dwarf_number(operand->mem.base);
    if (base == NO_REGISTER || operand->mem.index != ZYDIS_REGISTER_NONE)
        return unknown;
    return plus(path->registers[base], operand->mem.disp.value);
}

static struct value value_of(const struct path *path, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        struct value address = address_of(path, operand);
        bool on_stack = address.base == X86_64_RSP || address.base == X86_64_RBP;
        return on_stack ? load(path, address) : unknown;
    }
    return register_of(operand) == NO_REGISTER ? unknown : path->registers[register_of(operand)];
}

/* Spills must leave room for pushes, which matter more. */
static void assign(struct path *path, const ZydisDecodedOperand *operand, struct value value)
{
    if (register_of(operand) != NO_REGISTER) {
        path->registers[register_of(operand)] = value;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64 &&
               path->write_count < MAX_WRITES / 2 && address_of(path, operand).base == X86_64_RSP) {
        write_slot(path, address_of(path, operand), value);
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
    trace_origins(&found, path->registers, x86_64_arch.callee_saved);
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

static void clobber_outputs(struct path *path, const struct decoded *decoded)
{
    for (unsigned i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        unsigned number = dwarf_number(
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
        if (number != NO_REGISTER)
            path->registers[number] = unknown;
    }
}

static void execute_data(struct path *path, const struct decoded *decoded)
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
        clobber_outputs(path, decoded);
    }
}

static void postpone(struct tracer *tracer, const struct path *path, uint64_t pc)
{
    if (tracer->path_count == MAX_PATHS || id_table_get(&tracer->visited, pc, 0))
        return;
    tracer->paths[tracer->path_count] = *path;
    tracer->paths[tracer->path_count++].pc = pc;
}

static enum outcome execute_call(struct tracer *tracer, struct path *path, struct frame_rule *rule)
{
    if (tracer->request->keeps_frame_pointer) {
        *rule = x86_64_arch.frame_pointer_rule;
        return FOUND;
    }
    for (unsigned number = 0; number < X86_64_REGISTER_COUNT; number++)
        if (number != X86_64_RSP && !(x86_64_arch.callee_saved >> number & 1))
            path->registers[number] = unknown;
    path->after_call = true;
    postpone(tracer, path, path->pc);
    return DEAD_END;
}

static enum outcome execute(struct tracer *tracer, struct path *path, const struct decoded *decoded,
                            struct frame_rule *rule)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    path->pc += decoded->instruction.length;

    switch (decoded->instruction.meta.category) {
    case ZYDIS_CATEGORY_RET:
        return conclude(path, pop(path), rule);
    case ZYDIS_CATEGORY_CALL:
        return execute_call(tracer, path, rule);
    case ZYDIS_CATEGORY_COND_BR:
        postpone(tracer, path, path->pc + first->imm.value.u);
        return GO_ON;
    case ZYDIS_CATEGORY_UNCOND_BR:
        if (first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            path->pc += first->imm.value.u;
            return GO_ON;
        }
        if (tracer->at_indirect_jump.type == RULE_NONE)
            conclude(path, pop(path), &tracer->at_indirect_jump);
        return DEAD_END;
    default:
        break;
    }
    if (mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_UD2 ||
        mnemonic == ZYDIS_MNEMONIC_HLT)
        return DEAD_END;
    if (tracer->request->keeps_frame_pointer && mnemonic == ZYDIS_MNEMONIC_MOV &&
        register_of(first) == X86_64_RBP && register_of(&decoded->operands[1]) == X86_64_RSP)
        return conclude_at_prologue(path, rule);
    execute_data(path, decoded);
    /* V8 leaves a frame by `mov rbp, [rbp]` and `add rsp`; until then, rbp describes it. */
    if (tracer->request->keeps_frame_pointer && mnemonic == ZYDIS_MNEMONIC_MOV &&
        register_of(first) == X86_64_RBP &&
        same(path->registers[X86_64_RBP], (struct value){X86_64_RBP, .stored = true})) {
        *rule = x86_64_arch.frame_pointer_rule;
        return FOUND;
    }
    return GO_ON;
}

static bool decode(struct tracer *tracer, uint64_t pc, struct decoded *decoded)
{
    uint64_t offset = pc - tracer->window_start;
    if (offset >= tracer->window_size ||
        offset + ZYDIS_MAX_INSTRUCTION_LENGTH > tracer->window_size) {
        tracer->window_start = pc;
        tracer->window_size = memory_read(tracer->request->code, pc, tracer->window, WINDOW);
        offset = 0;
    }
    *decoded = (struct decoded){0};
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&tracer->decoder, tracer->window + offset,
                                               tracer->window_size - offset, &decoded->instruction,
                                               decoded->operands));
}

static enum outcome follow(struct tracer *tracer, struct path *path, struct frame_rule *rule)
{
    enum outcome outcome = GO_ON;
    while (outcome == GO_ON) {
        uint32_t *visited = id_table_slot(&tracer->visited, path->pc, 0);
        struct decoded decoded;
        if ((*visited)++ || tracer->visited.count > MAX_INSTRUCTIONS ||
            !decode(tracer, path->pc, &decoded))
            return DEAD_END;
        outcome = execute(tracer, path, &decoded, rule);
    }
    return outcome;
}

/* Paths that have made no call are the more trustworthy, so they go first. */
static struct path take_path(struct tracer *tracer)
{
    unsigned chosen = tracer->path_count - 1;
    for (unsigned i = 0; i < tracer->path_count; i++)
        if (!tracer->paths[i].after_call)
            chosen = i;
    struct path path = tracer->paths[chosen];
    tracer->paths[chosen] = tracer->paths[--tracer->path_count];
    return path;
}

bool x86_64_trace_frame(const struct trace_request *request, struct frame_rule *rule)
{
    struct tracer tracer = {.request = request, .path_count = 1, .paths[0].pc = request->pc};
    ZydisDecoderInit(&tracer.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (unsigned number = 0; number < X86_64_REGISTER_COUNT; number++)
        tracer.paths[0].registers[number].base = number;

    *rule = (struct frame_rule){0};
    while (tracer.path_count > 0 && rule->type == RULE_NONE) {
        struct path path = take_path(&tracer);
        follow(&tracer, &path, rule);
    }
    id_table_clear(&tracer.visited);
    if (rule->type == RULE_NONE)
        *rule = tracer.at_indirect_jump;
    return rule->type != RULE_NONE;
}
