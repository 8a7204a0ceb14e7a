/*
 * Telling instructions from data. Bytes are claimed in order of evidence: what the caller knows to
 * be data, what control flow reaches, what such code reads, what follows a call (which may never
 * return), and last whatever is left.
 */
#include <string.h>

#include "base/containers/search.h"
#include "disasm/passes.h"

enum owner {
    UNCLAIMED,
    CODE_START,
    CODE_INSIDE,
    DATA_START,
    DATA_INSIDE,
    DATA_SHAPELESS, /* known to be data, and not yet in an item */
};

enum {
    LOOKAHEAD = 16,    /* this many likely instructions in a row are code */
    BYTES_IN_ITEM = 8, /* so that a line of a listing can hold them */
    OPCODE_BEFORE_IMMEDIATE = 2,
};

struct search {
    struct disasm *disasm;
    uint8_t *owners;  /* an enum owner for each byte */
    GArray *reached;  /* offsets that control flow leads to */
    GArray *operands; /* of struct instruction_operand: other references into the function */
    GArray *guesses;  /* offsets at which code may start */
};

static bool pop(GArray *stack, void *element)
{
    if (stack->len == 0)
        return false;
    size_t size = g_array_get_element_size(stack);
    memcpy(element, stack->data + (stack->len - 1) * size, size);
    g_array_set_size(stack, stack->len - 1);
    return true;
}

static void push(GArray *stack, uint32_t offset)
{
    g_array_append_val(stack, offset);
}

static bool can_claim(const struct search *search, uint64_t offset, uint32_t size, bool as_data)
{
    if (offset + size > search->disasm->size)
        return false;
    for (size_t i = offset; i < offset + size; i++)
        if (search->owners[i] != UNCLAIMED && !(as_data && search->owners[i] == DATA_SHAPELESS))
            return false;
    return true;
}

static void claim(struct search *search, struct disasm_item item)
{
    bool is_code = item.kind == DISASM_INSTRUCTION;
    memset(search->owners + item.offset, is_code ? CODE_INSIDE : DATA_INSIDE, item.size);
    search->owners[item.offset] = is_code ? CODE_START : DATA_START;
    item.block = item.target = DISASM_NONE;
    g_array_append_val(search->disasm->items, item);
}

/* False unless a whole instruction fits among the unclaimed bytes there. */
static bool decode_at(const struct search *search, uint32_t offset, struct instruction *instruction)
{
    const struct disasm *disasm = search->disasm;
    return offset % disasm->set->alignment == 0 && can_claim(search, offset, 1, false) &&
           disasm->set->decode(disasm->bytes + offset, disasm->size - offset,
                               disasm->address + offset, instruction) &&
           can_claim(search, offset, instruction->length, false);
}

/* Claims instructions up to the first that may not be followed by another. */
static void claim_run(struct search *search, uint32_t offset)
{
    const struct disasm *disasm = search->disasm;
    struct disasm_item item = {.kind = DISASM_INSTRUCTION};
    const struct instruction *instruction = &item.instruction;
    while (decode_at(search, offset, &item.instruction)) {
        item.offset = offset;
        item.size = instruction->length;
        claim(search, item);
        offset += item.size;
        for (size_t i = 0; i < instruction->operand_count; i++) {
            const struct instruction_operand *operand = &instruction->operands[i];
            if (disasm_refers_inside(disasm, operand) && operand->kind == OPERAND_TARGET)
                push(search->reached, operand->value - disasm->address);
            else if (disasm_refers_inside(disasm, operand))
                g_array_append_vals(search->operands, operand, 1);
        }
        if (!instruction_falls_through(instruction))
            return;
        if (instruction->flow == FLOW_CALL || (instruction->flags & INSTRUCTION_NOP)) {
            push(search->guesses, offset);
            return;
        }
    }
}

static bool looks_like_code(const struct search *search, uint32_t offset)
{
    const struct disasm *disasm = search->disasm;
    for (int count = 0; count < LOOKAHEAD; count++) {
        if (offset == disasm->size || search->owners[offset] == CODE_START)
            return count > 0;
        struct instruction instruction;
        if (!decode_at(search, offset, &instruction) || (instruction.flags & INSTRUCTION_UNLIKELY))
            return false;
        if (!instruction_falls_through(&instruction) || instruction.flow == FLOW_CALL ||
            (instruction.flags & INSTRUCTION_NOP))
            return true;
        offset += instruction.length;
    }
    return true;
}

static bool is_table_entry(const struct search *search, const struct disasm_item *entry)
{
    const struct disasm *disasm = search->disasm;
    if (!can_claim(search, entry->offset, entry->size, true))
        return false;
    uint64_t target = disasm_entry_target(disasm, entry) - disasm->address;
    bool is_in_table = target >= entry->table && target < entry->offset + entry->size;
    return target < disasm->size && target % disasm->set->alignment == 0 && !is_in_table &&
           (search->owners[target] == UNCLAIMED || search->owners[target] == CODE_START);
}

/* A table has at least two entries that lead into the function. */
static bool claim_table(struct search *search, uint32_t offset, enum disasm_kind kind)
{
    uint32_t size = kind == DISASM_ADDRESS ? 8 : 4;
    struct disasm_item entry = {.kind = kind, .offset = offset, .size = size, .table = offset};
    struct disasm_item second = entry;
    second.offset += size;
    if (!is_table_entry(search, &entry) || !is_table_entry(search, &second))
        return false;
    for (; is_table_entry(search, &entry); entry.offset += size) {
        claim(search, entry);
        push(search->reached,
             disasm_entry_target(search->disasm, &entry) - search->disasm->address);
    }
    return true;
}

/* V8 writes a 64-bit constant once, in an instruction, and later ones read it from there. */
static bool is_an_immediate(const struct search *search, uint32_t offset, uint32_t size)
{
    struct instruction holder;
    if (size != 8 || offset < OPCODE_BEFORE_IMMEDIATE ||
        !decode_at(search, offset - OPCODE_BEFORE_IMMEDIATE, &holder))
        return false;
    const struct instruction_operand *immediate = instruction_operand(&holder, OPERAND_IMMEDIATE);
    return immediate && immediate->size == size;
}

static void claim_constant(struct search *search, uint32_t offset,
                           const struct instruction_operand *operand)
{
    uint32_t size = MAX(operand->access_size, 1);
    if (!can_claim(search, offset, size, true) || is_an_immediate(search, offset, size))
        return;
    uint32_t piece = size % 8 == 0 ? 8 : size == 4 || size == 2 ? size : 1;
    enum disasm_kind kind = piece == 1          ? DISASM_BYTES
                            : operand->is_float ? DISASM_FLOAT
                                                : DISASM_NUMBER;
    for (uint32_t done = 0; done < size; done += piece)
        claim(search, (struct disasm_item){.kind = kind, .offset = offset + done, .size = piece});
}

static void follow_operand(struct search *search, const struct instruction_operand *operand)
{
    uint32_t offset = operand->value - search->disasm->address;
    if (operand->kind == OPERAND_MEMORY)
        claim_constant(search, offset, operand);
    else if (!claim_table(search, offset, DISASM_ADDRESS))
        claim_table(search, offset, DISASM_OFFSET);
}

/* Two addresses in a row that lead into the function are better evidence than any decoding. */
static bool guess_at(struct search *search, uint32_t offset)
{
    if (search->disasm->address > 0 && claim_table(search, offset, DISASM_ADDRESS))
        return true;
    if (!looks_like_code(search, offset))
        return false;
    claim_run(search, offset);
    return true;
}

static void follow_everything(struct search *search)
{
    for (;;) {
        uint32_t offset;
        struct instruction_operand operand;
        if (pop(search->reached, &offset)) {
            claim_run(search, offset);
        } else if (pop(search->operands, &operand)) {
            follow_operand(search, &operand);
        } else if (pop(search->guesses, &offset)) {
            guess_at(search, offset);
        } else {
            return;
        }
    }
}

static void sweep_gaps(struct search *search)
{
    const struct disasm *disasm = search->disasm;
    for (uint32_t offset = 0; offset < disasm->size; offset++) {
        if (search->owners[offset] != UNCLAIMED)
            continue;
        /* The last of some zeros would swallow the start of the code after them. */
        bool pads_data = disasm->set->alignment == 1 && disasm->bytes[offset] == 0 && offset > 0 &&
                         search->owners[offset - 1] >= DATA_START;
        if (!pads_data && offset % disasm->set->alignment == 0 && guess_at(search, offset))
            follow_everything(search);
        else
            search->owners[offset] = DATA_SHAPELESS;
    }
}

static void claim_shapeless_data(struct search *search)
{
    const struct disasm *disasm = search->disasm;
    for (uint32_t offset = 0; offset < disasm->size; offset++) {
        if (search->owners[offset] != DATA_SHAPELESS)
            continue;
        uint32_t end = offset + 1;
        while (end < disasm->size && search->owners[end] == DATA_SHAPELESS &&
               (disasm->address + end) % BYTES_IN_ITEM != 0)
            end++;
        claim(search,
              (struct disasm_item){.kind = DISASM_BYTES, .offset = offset, .size = end - offset});
    }
}

static int compare_items(const void *a, const void *b)
{
    const struct disasm_item *left = a, *right = b;
    return COMPARE(left->offset, right->offset);
}

void disasm_find_items(struct disasm *disasm, const struct disasm_input *input)
{
    g_autofree uint8_t *owners = g_malloc0(disasm->size);
    g_autoptr(GArray) reached = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) operands = g_array_new(false, false, sizeof(struct instruction_operand));
    g_autoptr(GArray) guesses = g_array_new(false, false, sizeof(uint32_t));
    struct search search = {disasm, owners, reached, operands, guesses};

    for (size_t i = 0; i < input->data_count; i++) {
        struct disasm_range range = input->data[i];
        if (range.offset < disasm->size)
            memset(owners + range.offset, DATA_SHAPELESS,
                   MIN(range.size, disasm->size - range.offset));
    }
    /* The last to be pushed is the first to be followed. Bytes may begin inside an instruction. */
    struct instruction first;
    if (decode_at(&search, 0, &first) && !(first.flags & INSTRUCTION_UNLIKELY))
        push(reached, 0);
    g_array_append_vals(reached, input->starts, input->start_count);
    follow_everything(&search);
    sweep_gaps(&search);
    claim_shapeless_data(&search);
    g_array_sort(disasm->items, compare_items);
}
