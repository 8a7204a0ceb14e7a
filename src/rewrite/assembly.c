#include "rewrite/assembly.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"

enum piece_kind {
    PIECE_COPY,
    PIECE_BYTES,
    PIECE_REFERRING,
    PIECE_JUMP,
    PIECE_CALL,
    PIECE_PADDING,
};

struct piece {
    uint64_t origin;
    struct referent referent;
    struct instruction_operand operand;
    uint32_t bytes; /* in the pool */
    uint32_t offset, size;
    uint16_t stack_shift;
    uint8_t kind, reach;
    uint8_t length;          /* of the instruction in the pool */
    uint8_t boundary, limit; /* of padding */
};

enum label_state {
    LABEL_OPEN,
    LABEL_BOUND,
    LABEL_DEFINED
};

struct label {
    enum label_state state;
    uint64_t value; /* the piece that follows it, or its address */
};

struct assembly {
    const struct instruction_mover *mover;
    GArray *pieces, *labels;
    GByteArray *pool;
    uint64_t origin;
    uint16_t stack_shift;
    bool ends_in_label;
    uint64_t address, size;
};

static struct piece *piece_at(const struct assembly *assembly, size_t index)
{
    return &g_array_index(assembly->pieces, struct piece, index);
}

static struct label *label_at(const struct assembly *assembly, uint32_t label)
{
    return &g_array_index(assembly->labels, struct label, label);
}

struct assembly *assembly_create(const struct arch *arch)
{
    struct assembly *assembly = g_new(struct assembly, 1);
    *assembly = (struct assembly){
        .mover = arch->mover,
        .pieces = g_array_new(false, false, sizeof(struct piece)),
        .labels = g_array_new(false, true, sizeof(struct label)),
        .pool = g_byte_array_new(),
    };
    assembly_define(assembly, assembly_labels(assembly, 1), 0);
    return assembly;
}

void assembly_destroy(struct assembly *assembly)
{
    g_array_unref(assembly->pieces);
    g_array_unref(assembly->labels);
    g_byte_array_unref(assembly->pool);
    g_free(assembly);
}

uint32_t assembly_labels(struct assembly *assembly, uint32_t count)
{
    uint32_t first = assembly->labels->len;
    g_array_set_size(assembly->labels, first + count);
    return first;
}

void assembly_bind(struct assembly *assembly, uint32_t label)
{
    *label_at(assembly, label) = (struct label){LABEL_BOUND, assembly->pieces->len};
    assembly->ends_in_label = true;
}

void assembly_define(struct assembly *assembly, uint32_t label, uint64_t address)
{
    *label_at(assembly, label) = (struct label){LABEL_DEFINED, address};
}

void assembly_set_origin(struct assembly *assembly, uint64_t origin, uint16_t stack_shift)
{
    assembly->origin = origin;
    assembly->stack_shift = stack_shift;
}

void assembly_shift_stack(struct assembly *assembly, uint16_t stack_shift)
{
    assembly->stack_shift = stack_shift;
}

static void append(struct assembly *assembly, struct piece piece, const void *bytes, size_t size)
{
    piece.origin = assembly->origin;
    piece.stack_shift = assembly->stack_shift;
    piece.bytes = assembly->pool->len;
    g_byte_array_append(assembly->pool, bytes, size);
    g_array_append_val(assembly->pieces, piece);
    assembly->ends_in_label = false;
}

void assembly_insert(struct assembly *assembly, const void *bytes, size_t size)
{
    append(assembly, (struct piece){.kind = PIECE_BYTES, .size = size}, bytes, size);
}

void assembly_insert_referring(struct assembly *assembly, struct movable instruction,
                               struct referent referent)
{
    struct piece piece = {.kind = PIECE_REFERRING,
                          .referent = referent,
                          .operand = *instruction.operand,
                          .length = instruction.length};
    append(assembly, piece, instruction.bytes, instruction.length);
}

void assembly_jump(struct assembly *assembly, struct referent target)
{
    append(assembly, (struct piece){.kind = PIECE_JUMP, .referent = target}, "", 0);
}

void assembly_call(struct assembly *assembly, struct referent target)
{
    append(assembly, (struct piece){.kind = PIECE_CALL, .referent = target}, "", 0);
}

void assembly_align(struct assembly *assembly, uint8_t boundary, uint8_t limit)
{
    struct piece piece = {.kind = PIECE_PADDING, .boundary = boundary, .limit = limit};
    append(assembly, piece, "", 0);
}

void assembly_redirect(struct assembly *assembly, const struct instruction *instruction,
                       const uint8_t *bytes, const struct instruction_operand *operand,
                       struct referent referent)
{
    assembly_set_origin(assembly, instruction->address, 0);
    assembly_insert_referring(assembly, (struct movable){bytes, instruction->length, operand},
                              referent);
    assembly->origin += instruction->length;
}

void assembly_move(struct assembly *assembly, const struct instruction *instruction,
                   const uint8_t *bytes)
{
    const struct instruction_operand *operand = instruction_relative_operand(instruction);
    if (operand) {
        assembly_redirect(assembly, instruction, bytes, operand, AT_ADDRESS(operand->value));
        return;
    }

    size_t count = assembly->pieces->len;
    struct piece *last = count && !assembly->ends_in_label ? piece_at(assembly, count - 1) : NULL;
    assembly_set_origin(assembly, instruction->address, 0);
    if (last && last->kind == PIECE_COPY && last->origin + last->size == instruction->address) {
        g_byte_array_append(assembly->pool, bytes, instruction->length);
        last->size += instruction->length;
    } else {
        append(assembly, (struct piece){.kind = PIECE_COPY, .size = instruction->length}, bytes,
               instruction->length);
    }
    assembly->origin += instruction->length;
}

uint64_t assembly_address(const struct assembly *assembly, uint32_t label)
{
    const struct label *found = label_at(assembly, label);
    if (found->state != LABEL_BOUND)
        return found->value;
    bool is_at_end = found->value == assembly->pieces->len;
    return assembly->address +
           (is_at_end ? assembly->size : piece_at(assembly, found->value)->offset);
}

static bool refers(const struct piece *piece)
{
    return piece->kind == PIECE_REFERRING || piece->kind == PIECE_JUMP || piece->kind == PIECE_CALL;
}

static struct placement placement_of(const struct assembly *assembly, const struct piece *piece)
{
    uint64_t referent = assembly_address(assembly, piece->referent.label) + piece->referent.offset;
    return (struct placement){assembly->address + piece->offset, referent, piece->reach};
}

static size_t encode(const struct assembly *assembly, const struct piece *piece,
                     struct placement placement, uint8_t *code)
{
    if (piece->kind == PIECE_JUMP)
        return assembly->mover->jump(placement, code);
    if (piece->kind == PIECE_CALL)
        return assembly->mover->call(placement, code);
    struct movable movable = {assembly->pool->data + piece->bytes, piece->length, &piece->operand};
    return assembly->mover->move(movable, placement, code);
}

/* Gives the piece its smallest form from `reach` up. False if it has none. */
static bool take_form(const struct assembly *assembly, struct piece *piece, enum reach reach)
{
    uint8_t scratch[MOVER_MAX_SIZE];
    for (; reach <= REACH_ANY; reach++) {
        size_t size = encode(assembly, piece, (struct placement){.reach = reach}, scratch);
        if (size) {
            piece->reach = reach;
            piece->size = size;
            return true;
        }
    }
    return false;
}

static void assign_offsets(struct assembly *assembly)
{
    assembly->size = 0;
    for (size_t i = 0; i < assembly->pieces->len; i++) {
        struct piece *piece = piece_at(assembly, i);
        if (piece->kind == PIECE_PADDING) {
            uint32_t gap = -(assembly->address + assembly->size) & (piece->boundary - 1);
            piece->size = gap <= piece->limit ? gap : 0;
        }
        piece->offset = assembly->size;
        assembly->size += piece->size;
    }
}

static bool is_open(const struct assembly *assembly, const struct piece *piece)
{
    return label_at(assembly, piece->referent.label)->state == LABEL_OPEN;
}

static bool widen_what_falls_short(struct assembly *assembly)
{
    bool has_grown = false;
    uint8_t scratch[MOVER_MAX_SIZE];
    for (size_t i = 0; i < assembly->pieces->len; i++) {
        struct piece *piece = piece_at(assembly, i);
        if (refers(piece) && !is_open(assembly, piece) &&
            !encode(assembly, piece, placement_of(assembly, piece), scratch))
            has_grown |= take_form(assembly, piece, piece->reach + 1);
    }
    return has_grown;
}

uint64_t assembly_lay_out(struct assembly *assembly, uint64_t address)
{
    assembly->address = address;
    for (size_t i = 0; i < assembly->pieces->len; i++) {
        struct piece *piece = piece_at(assembly, i);
        if (refers(piece))
            take_form(assembly, piece, is_open(assembly, piece) ? REACH_NEAR : REACH_SHORT);
    }
    /* Forms only ever grow, so this ends. */
    do
        assign_offsets(assembly);
    while (widen_what_falls_short(assembly));
    return assembly->size;
}

bool assembly_emit(const struct assembly *assembly, uint8_t *code, uint64_t *culprit,
                   GError **error)
{
    uint8_t scratch[MOVER_MAX_SIZE];
    for (size_t i = 0; i < assembly->pieces->len; i++) {
        const struct piece *piece = piece_at(assembly, i);
        if (piece->kind == PIECE_PADDING) {
            assembly->mover->fill(code + piece->offset, piece->size);
        } else if (!refers(piece)) {
            memcpy(code + piece->offset, assembly->pool->data + piece->bytes, piece->size);
        } else if (!is_open(assembly, piece) &&
                   encode(assembly, piece, placement_of(assembly, piece), scratch)) {
            memcpy(code + piece->offset, scratch, piece->size);
        } else {
            if (culprit)
                *culprit = piece->origin;
            return error_set(
                error, "the instruction from 0x%" PRIx64 " cannot reach 0x%" PRIx64 " once moved",
                piece->origin, placement_of(assembly, piece).referent);
        }
    }
    return true;
}

GArray *assembly_spans(const struct assembly *assembly, uint32_t start, uint32_t end)
{
    GArray *spans = g_array_new(false, false, sizeof(struct assembly_span));
    for (size_t i = label_at(assembly, start)->value; i < label_at(assembly, end)->value; i++) {
        const struct piece *piece = piece_at(assembly, i);
        struct assembly_span span = {assembly->address + piece->offset, piece->origin, piece->size,
                                     piece->stack_shift, piece->kind == PIECE_COPY};
        if (span.size)
            g_array_append_val(spans, span);
    }
    return spans;
}
