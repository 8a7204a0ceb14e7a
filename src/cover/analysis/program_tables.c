/*
 * Finds the instructions that indirect jumps may lead to, by the tables and pointers that name
 * them.
 *
 * Nothing says how long a table is, nor whether a number in a fixed-address program is an address.
 * So the program's data is never changed, and it is safe to take too many words for addresses.
 * Where an instruction reads an entry only to jump by it, its copy reads from a copy of all the
 * read-only data, which nothing else sees. Other jumps lead to the old code, and are diverted from
 * there.
 */
#include "cover/analysis/program.h"

#include "base/containers/search.h"

#define UNKNOWN_JUMP "it jumps to places that we cannot list"
#define KEPT_ADDRESS "the program keeps addresses inside it"

struct finder {
    struct program *program;
    GArray *referents;    /* of addresses, ascending */
    struct id_table seen; /* tables */
};

struct table {
    struct function *owner;
    uint64_t address;
    size_t entry_size; /* 4 for distances from the table, 8 for addresses */
    bool may_join;     /* whether a function that it leads into may be a part of the owner */
    bool is_copied;
};

static uint64_t read_entry(const struct table *table, struct cursor *entries)
{
    return table->entry_size == 4 ? table->address + (int32_t)cursor_u32(entries)
                                  : cursor_u64(entries);
}

static bool is_referent(const struct finder *finder, uint64_t address)
{
    const uint64_t *all = (const uint64_t *)finder->referents->data;
    size_t count = SEARCH_COUNT(finder->referents->len, i, all[i] <= address);
    return count && all[count - 1] == address;
}

static bool may_be_table(const struct program *program, uint64_t address)
{
    struct cursor entries = binary_at(program->binary, address);
    return binary_is_code(program->binary, address + (int32_t)cursor_u32(&entries));
}

enum entry_kind {
    ENTRY_FOREIGN,
    ENTRY_UNUSED, /* a case that cannot happen points at the end of its function, or anywhere */
    ENTRY_CASE,
};

/* Where its owner has an unwind entry, what has none may be data that lies among the code. */
static bool may_be_part(const struct program *program, const struct table *table,
                        const struct function *function)
{
    return table->may_join && !function->is_called && !function->is_pointed_at &&
           (!function->is_guessed || !table->owner->entry) &&
           (!function->is_head || program_group(program, table->owner)->has_table);
}

static enum entry_kind take_entry(struct program *program, const struct table *table,
                                  uint64_t entry, uint64_t address)
{
    struct function *function = program_function_at(program, address);
    struct step *step = program_step_at(program, function, address);
    if (!step || (function->is_head && address == function->start))
        return step || program_function_at(program, address - 1) ? ENTRY_UNUSED : ENTRY_FOREIGN;
    if (program_group(program, function) != program_group(program, table->owner) &&
        !may_be_part(program, table, function))
        return ENTRY_FOREIGN;
    program_join(program, table->owner, function);
    program_group(program, table->owner)->has_table = function->is_jumped_to = true;
    step->marks |= STEP_IS_LANDING | STEP_IS_CASE;
    if (table->is_copied && entry + table->entry_size <= program->tables.end)
        g_array_append_val(
            program->entries,
            ((struct table_entry){entry, table->entry_size == 4 ? table->address : 0,
                                  step - program_step(program, 0), table->entry_size}));
    else
        program_group(program, function)->needs_diversions = true;
    return ENTRY_CASE;
}

/* It lasts while its entries lead into the owner's group, or until another table starts. */
static bool follow_table(struct finder *finder, struct table table)
{
    struct program *program = finder->program;
    if (binary_is_code(program->binary, table.address))
        return false;
    uint64_t key = 2 * table.entry_size + table.is_copied;
    if (id_table_get(&finder->seen, table.address, key))
        return program_group(program, table.owner)->has_table = true;
    struct cursor entries = binary_at(program->binary, table.address);
    bool has_case = false;
    for (uint64_t at = table.address; cursor_left(&entries) >= table.entry_size;
         at += table.entry_size) {
        if (table.entry_size == 4 && at > table.address && is_referent(finder, at)) {
            if (may_be_table(program, at))
                break;
            table.may_join = table.is_copied = false;
        }
        enum entry_kind kind = take_entry(program, &table, at, read_entry(&table, &entries));
        if (kind == ENTRY_FOREIGN)
            break;
        has_case |= kind == ENTRY_CASE;
    }
    if (has_case)
        *id_table_slot(&finder->seen, table.address, key) = 1;
    return has_case;
}

static struct jump_source trace_jump(const struct program *program, const struct function *function,
                                     const struct step *jump)
{
    const struct step *first = jump, *limit = program_step(program, function->first_step);
    while (first > limit && !(first->marks & STEP_LEADS) &&
           (first[-1].flow == FLOW_NEXT || first[-1].flow == FLOW_BRANCH))
        first--;
    return program->prober->trace_jump(binary_at(program->binary, first->address).next,
                                       jump->address + jump->length - first->address,
                                       first->address);
}

static void follow_jump(struct finder *finder, struct function *function, const struct step *jump)
{
    struct program *program = finder->program;
    struct jump_source source = trace_jump(program, function, jump);
    struct step *load = program_step_at(program, function, source.load);
    struct table table = {function, source.table, source.is_sum ? 4 : 8, .may_join = true,
                          .is_copied = load && source.table >= program->tables.start &&
                                       source.table < program->tables.end};
    bool has_case = source.table && follow_table(finder, table);
    if (has_case && table.is_copied)
        load->marks |= STEP_READS_TABLE;
    else if (!program_import(program, jump))
        program_group(program, function)->needs_diversions = true;
    if (source.is_sum && !source.table)
        program_group(program, function)->has_lost_table = true;
    else if (source.is_sum && !has_case)
        function_cannot_move(program, function, UNKNOWN_JUMP);
}

/* A loop takes a table's address once, long before the jump. */
static void try_referents(struct finder *finder, struct function *function)
{
    struct program *program = finder->program;
    FOR_EACH_STEP (program, function, step) {
        const struct function *group = program_group(program, function);
        if (!step->value || step->kind == OPERAND_TARGET || !group->needs_diversions)
            continue;
        if (step->kind == OPERAND_ADDRESS)
            follow_table(finder, (struct table){function, step->value, 4,
                                                .may_join = group->has_lost_table});
        if (program->binary->header.e_type == ET_EXEC)
            follow_table(finder, (struct table){function, step->value, 8, .may_join = true});
    }
}

static bool is_inside(const struct function *function, uint64_t address)
{
    return function && (function->start != address || !function->is_head);
}

/* If an indirect jump can go to that address, marks it as a case and returns true. */
static bool mark_label(struct program *program, struct function *function, uint64_t address)
{
    struct step *step = program_step_at(program, function, address);
    if (!step || !program_group(program, function)->jumps_indirectly)
        return false;
    step->marks |= STEP_IS_LANDING | STEP_IS_CASE;
    return true;
}

/* For what is certainly an address. */
static void follow_pointer(struct program *program, uint64_t address)
{
    struct function *function = program_function_at(program, address);
    if (!is_inside(function, address))
        return;
    if (mark_label(program, function, address))
        program_group(program, function)->needs_diversions = true;
    else
        function_skip(function, KEPT_ADDRESS);
}

/* For a number that may be one. */
static void follow_number(struct program *program, uint64_t address)
{
    struct function *function = program_function_at(program, address);
    if (is_inside(function, address) && program_group(program, function)->needs_diversions)
        mark_label(program, function, address);
}

static void follow_label(struct program *program, struct function *user, const struct step *step)
{
    struct function *function = program_function_at(program, step->value);
    if (!is_inside(function, step->value))
        return;
    const struct step *label = program_step_at(program, function, step->value);
    const struct function *group = program_group(program, function);
    bool is_own = label && group == program_group(program, user);
    bool may_be_base_of_sums = is_own && group->has_lost_table && !(label->marks & STEP_IS_CASE);
    if (may_be_base_of_sums || (step->is_relative && !is_own))
        function_skip(function, KEPT_ADDRESS);
    else
        (step->is_relative ? follow_pointer : follow_number)(program, step->value);
}

static struct extent find_read_only_data(const struct binary *binary)
{
    const Elf64_Shdr *section = binary_section(binary, ".rodata");
    if (!section || section->sh_flags & SHF_WRITE)
        return (struct extent){0};
    struct cursor bytes = binary_at(binary, section->sh_addr);
    return (struct extent){section->sh_addr,
                           section->sh_addr + MIN(section->sh_size, cursor_left(&bytes))};
}

void program_follow_tables(struct program *program)
{
    g_autoptr(GArray) referents = g_array_new(false, false, sizeof(uint64_t));
    FOR_EACH_IN (program->steps, struct step, step)
        if (step->value && step->kind != OPERAND_TARGET)
            g_array_append_val(referents, step->value);
    FOR_EACH_IN (program->binary->pointers, struct binary_pointer, pointer)
        g_array_append_val(referents, pointer->value);
    sort_by_address(referents);

    program->tables = find_read_only_data(program->binary);
    struct finder finder = {program, referents, {0}};
    FOR_EACH_IN (program->functions, struct function, function)
        FOR_EACH_STEP (program, function, step)
            if (step->flow == FLOW_JUMP && !step_has_target(step))
                follow_jump(&finder, function, step);
    FOR_EACH_IN (program->functions, struct function, function)
        try_referents(&finder, function);
    id_table_clear(&finder.seen);

    FOR_EACH_IN (program->binary->pointers, struct binary_pointer, pointer)
        follow_pointer(program, pointer->value);
    FOR_EACH_IN (program->possible_pointers, uint64_t, address)
        follow_number(program, *address);
    FOR_EACH_IN (program->functions, struct function, function) {
        const struct function *group = program_group(program, function);
        if (group->has_lost_table && !group->has_table)
            function_cannot_move(program, function, UNKNOWN_JUMP);
        FOR_EACH_STEP (program, function, step)
            if (step->value && (step->kind == OPERAND_ADDRESS || step->kind == OPERAND_IMMEDIATE))
                follow_label(program, function, step);
    }
}
