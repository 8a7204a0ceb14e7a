/*
 * Finds the words that indirect jumps go by, so that they can be pointed at the moved code.
 *
 * Nothing says how long a table is. It is taken to last while its entries lead to instructions of
 * the function, and at most to the next address that something refers to.
 */
#include "cover/program.h"

#include "base/search.h"

#define UNKNOWN_JUMP "it jumps to places that we cannot list"

struct finder {
    struct program *program;
    GArray *referents;    /* of addresses, ascending */
    struct id_table seen; /* tables */
};

static uint64_t next_referent(const struct finder *finder, uint64_t address)
{
    const uint64_t *all = (const uint64_t *)finder->referents->data;
    size_t count = SEARCH_COUNT(finder->referents->len, i, all[i] <= address);
    return count < finder->referents->len ? all[count] : UINT64_MAX;
}

static void add_word(struct program *program, struct step *step, struct code_word word)
{
    step->marks |= STEP_IS_LANDING;
    word.step = step - program_step(program, 0);
    g_array_append_val(program->words, word);
}

enum entry_kind {
    ENTRY_FOREIGN,
    ENTRY_UNUSED, /* a case that cannot happen points at the end of its function, or anywhere */
    ENTRY_CASE,
};

static enum entry_kind take_entry(struct program *program, struct function *owner, uint64_t address,
                                  struct code_word word)
{
    struct function *function = program_function_at(program, address);
    struct step *step = program_step_at(program, function, address);
    if (!step || (function->is_head && address == function->start))
        return step || program_function_at(program, address - 1) ? ENTRY_UNUSED : ENTRY_FOREIGN;
    bool may_be_part = !function->is_called && !function->is_pointed_at;
    bool is_kin = program_family(program, function) == program_family(program, owner);
    if (!is_kin &&
        (!may_be_part || (function->is_head && !program_family(program, owner)->has_table)))
        return ENTRY_FOREIGN;
    program_join(program, owner, function);
    program_family(program, owner)->has_table = function->is_jumped_to = true;
    add_word(program, step, word);
    return ENTRY_CASE;
}

/* Entries of 4 bytes are distances from the table, and entries of 8 are addresses. */
static bool follow_table(struct finder *finder, struct function *owner, uint64_t table, size_t size)
{
    struct program *program = finder->program;
    if (binary_is_code(program->binary, table))
        return false;
    if (id_table_get(&finder->seen, table, size))
        return program_family(program, owner)->has_table = true;
    struct cursor entries = binary_at(program->binary, table);
    uint64_t count = (size == 4 ? next_referent(finder, table) - table : UINT64_MAX) / size;
    bool has_case = false;
    for (uint64_t i = 0; i < count && cursor_left(&entries) >= size; i++) {
        struct code_word word = {(uint8_t *)entries.next, size == 4 ? table : 0, .size = size};
        uint64_t address = size == 4 ? table + (int32_t)cursor_u32(&entries) : cursor_u64(&entries);
        enum entry_kind kind = take_entry(program, owner, address, word);
        if (kind == ENTRY_FOREIGN)
            break;
        has_case |= kind == ENTRY_CASE;
    }
    if (has_case)
        *id_table_slot(&finder->seen, table, size) = 1;
    return has_case;
}

static void follow_jump(struct finder *finder, struct function *function, const struct step *jump)
{
    struct program *program = finder->program;
    const struct step *first = jump, *limit = program_step(program, function->first_step);
    while (first > limit && !(first->marks & (STEP_LEADS | STEP_IS_LANDING)) &&
           (first[-1].flow == FLOW_NEXT || first[-1].flow == FLOW_BRANCH))
        first--;
    uint64_t table = 0;
    if (program->prober->classify_jump(binary_at(program->binary, first->address).next,
                                       jump->address + jump->length - first->address,
                                       first->address, &table) != JUMP_COMPUTED)
        return;
    if (!table)
        program_family(program, function)->has_lost_table = true;
    else if (!follow_table(finder, function, table, 4))
        function_cannot_move(program, function, UNKNOWN_JUMP);
}

/* A loop takes a table's address once, long before the jump. */
static void try_referents(struct finder *finder, struct function *function)
{
    struct program *program = finder->program;
    FOR_EACH_STEP (program, function, step) {
        const struct function *family = program_family(program, function);
        if (!step->value || step->kind == OPERAND_TARGET || !family->jumps_indirectly)
            continue;
        if (family->has_lost_table && step->kind == OPERAND_ADDRESS)
            follow_table(finder, function, step->value, 4);
        if (program->binary->header.e_type == ET_EXEC)
            follow_table(finder, function, step->value, 8);
    }
}

static void follow_pointer(struct program *program, const struct binary_pointer *pointer)
{
    struct function *function = program_function_at(program, pointer->value);
    if (!function || (function->start == pointer->value && function->is_head))
        return;
    struct step *step = program_step_at(program, function, pointer->value);
    if (step && pointer->field && program_family(program, function)->jumps_indirectly)
        add_word(program, step, (struct code_word){pointer->field, .size = 8});
    else
        function_skip(function, "the program keeps addresses inside it");
}

static void follow_label(struct program *program, struct function *user, struct step *step)
{
    struct function *function = program_function_at(program, step->value);
    if (!function || (function->start == step->value && function->is_head))
        return;
    struct step *label = program_step_at(program, function, step->value);
    const struct function *family = program_family(program, function);
    bool is_own = label && family == program_family(program, user) && family->jumps_indirectly;
    /* A constant is an address only if a table has it too. A label may be the base of sums. */
    if (is_own &&
        (label->marks & STEP_IS_LANDING || (step->is_relative && !family->has_lost_table))) {
        label->marks |= STEP_IS_LANDING;
        step->marks |= STEP_TAKES_LABEL;
    } else if (step->is_relative || is_own) {
        function_skip(function, "the program keeps addresses inside it");
    }
}

void program_follow_tables(struct program *program)
{
    g_autoptr(GArray) referents = g_array_new(false, false, sizeof(uint64_t));
    FOR_EACH_IN (program->steps, struct step, step)
        if (step->value && step->kind != OPERAND_TARGET && step->is_relative)
            g_array_append_val(referents, step->value);
    FOR_EACH_IN (program->binary->pointers, struct binary_pointer, pointer)
        g_array_append_val(referents, pointer->value);
    sort_by_address(referents);

    struct finder finder = {program, referents, {0}};
    FOR_EACH_IN (program->functions, struct function, function)
        FOR_EACH_STEP (program, function, step)
            if (step->flow == FLOW_JUMP && !step_has_target(step))
                follow_jump(&finder, function, step);
    FOR_EACH_IN (program->functions, struct function, function)
        try_referents(&finder, function);
    id_table_clear(&finder.seen);

    FOR_EACH_IN (program->binary->pointers, struct binary_pointer, pointer)
        follow_pointer(program, pointer);
    FOR_EACH_IN (program->functions, struct function, function) {
        const struct function *family = program_family(program, function);
        if (family->has_lost_table && !family->has_table)
            function_cannot_move(program, function, UNKNOWN_JUMP);
        FOR_EACH_STEP (program, function, step)
            if (step->value && (step->kind == OPERAND_ADDRESS || step->kind == OPERAND_IMMEDIATE))
                follow_label(program, function, step);
    }
}
