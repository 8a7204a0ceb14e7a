/* Every way into a function but its start must be known, or the function stays where it is. */
#include "cover/analysis/program.h"

#include "rewrite/exception_table.h"

static struct function *function_starting(const struct program *program, uint64_t address)
{
    struct function *function = program_function_at(program, address);
    return function && function->start == address ? function : NULL;
}

static void note_pointer(struct program *program, uint64_t address)
{
    struct function *function = function_starting(program, address);
    if (function)
        function->is_pointed_at = true;
}

static void note_call(struct program *program, uint64_t address)
{
    struct function *function = function_starting(program, address);
    if (function)
        function->is_called = function->is_head = true;
}

static void note_uses(struct program *program, const struct step *step)
{
    if (!step_has_target(step)) {
        note_pointer(program, step->value);
        return;
    }
    if (step->flow == FLOW_CALL)
        note_call(program, step->value);
    const struct binary_pointer *import = program_import(program, step);
    struct function *own =
        import && import->name ? function_starting(program, import->value) : NULL;
    if (own) {
        own->stub = step->value;
        own->slot = import->slot;
    }
}

/* A file at a fixed address has no relocations to tell pointers from numbers. */
static void note_possible_pointers(struct program *program)
{
    FOR_EACH_IN (program->binary->sections, Elf64_Shdr, section) {
        if (!(section->sh_flags & SHF_ALLOC) || section->sh_flags & SHF_EXECINSTR)
            continue;
        for (struct cursor words = binary_content(program->binary, section); cursor_left(&words);) {
            uint64_t word = cursor_u64(&words);
            if (binary_is_code(program->binary, word))
                g_array_append_val(program->possible_pointers, word);
        }
    }
    FOR_EACH_IN (program->possible_pointers, uint64_t, address)
        note_pointer(program, *address);
}

static void note_outside_uses(struct program *program)
{
    const struct binary *binary = program->binary;
    FOR_EACH_IN (binary->roots, uint64_t, root)
        note_call(program, *root);
    FOR_EACH_IN (binary->pointers, struct binary_pointer, pointer) {
        note_pointer(program, pointer->value);
        struct function *patched = program_function_at(program, pointer->slot);
        if (patched)
            function_skip(patched, "the dynamic linker writes into it");
    }
    FOR_EACH_IN (binary->symbols, struct binary_symbol, symbol) {
        struct function *function = program_function_at(program, symbol->address);
        /* V8 finds its builtins' frames by their addresses. */
        if (function && g_str_has_prefix(symbol->name, "Builtins_"))
            function_skip(function, "its runtime cannot bear moved code");
        if (function && symbol->is_exported && symbol->address != function->start)
            function_cannot_move(program, function, "it has a second entry");
        if (symbol->is_exported)
            note_pointer(program, symbol->address);
    }
    if (binary->header.e_type == ET_EXEC)
        note_possible_pointers(program);
}

static void link_jump(struct program *program, struct function *from, enum instruction_flow flow,
                      uint64_t address)
{
    struct function *to = program_function_at(program, address);
    if (!to)
        return;
    struct step *step = program_step_at(program, to, address);
    if (step)
        step->marks |= STEP_LEADS;
    else
        function_cannot_move(program, to, "a jump leads into the middle of an instruction");
    to->is_jumped_to |= to != from;
    bool is_tail_call = flow == FLOW_JUMP && address == to->start && to->is_head;
    if (!is_tail_call)
        program_join(program, from, to);
}

static void link_step(struct program *program, struct function *function, const struct step *step)
{
    struct function *other = step->value ? program_function_at(program, step->value) : NULL;
    if (step_jumps_directly(step))
        link_jump(program, function, step->flow, step->value);
    else if (step->flow == FLOW_JUMP)
        program_group(program, function)->jumps_indirectly |= !program_import(program, step);
    if (other && step->flow == FLOW_CALL && step_has_target(step) && step->value != other->start)
        function_cannot_move(program, other, "it has a second entry");
    if (other && step->kind == OPERAND_MEMORY)
        function_skip(other, "the program reads or writes its bytes");
}

static void link_landing_pads(struct program *program, struct function *function)
{
    struct cursor bytes = binary_at(program->binary, function->entry->exception_table);
    AUTO(exception_table) table = exception_table_read(function->entry, bytes);
    bool is_sound = table;
    for (size_t i = 0; is_sound && i < table->sites->len; i++) {
        uint64_t address = g_array_index(table->sites, struct call_site, i).landing_pad;
        struct step *pad = program_step_at(program, function, address);
        if (pad)
            pad->marks |= STEP_IS_LANDING;
        is_sound = pad || !address;
    }
    if (!is_sound)
        function_cannot_move(program, function, "its exception table is of an unusual kind");
}

/* One branch may leave such a run, since the block that it begins has room after the store. */
static void mark_exclusive_runs(const struct program *program, struct function *function)
{
    bool is_inside = false;
    unsigned branches = 0;
    FOR_EACH_STEP (program, function, step) {
        if (is_inside) {
            step->marks |= STEP_IS_EXCLUSIVE;
            branches += step->flow != FLOW_NEXT;
            if (branches > 1 || step->marks & STEP_LEADS)
                function_cannot_move(program, function,
                                     "an atomic sequence leaves no place for a probe");
        }
        is_inside = step->flags & INSTRUCTION_BEGINS_EXCLUSIVE ||
                    (is_inside && !(step->flags & INSTRUCTION_ENDS_EXCLUSIVE));
        branches = is_inside ? branches : 0;
    }
}

void program_link(struct program *program)
{
    note_outside_uses(program);
    FOR_EACH_IN (program->steps, struct step, step)
        if (step->value)
            note_uses(program, step);
    /* What is only jumped to can move with its jumpers, and then needs no jump of its own. */
    FOR_EACH_IN (program->functions, struct function, function)
        if (!function->skipped && !function->is_called && !function->is_pointed_at)
            function->is_head &= program_has_room_for_jump(program, function);
    FOR_EACH_IN (program->functions, struct function, function) {
        const struct step *last = NULL;
        FOR_EACH_STEP (program, function, step) {
            link_step(program, function, step);
            last = step->flags & INSTRUCTION_NOP ? last : step;
        }
        if (last && step_falls_through(last) && !step_calls(last))
            link_jump(program, function, FLOW_JUMP, function->start + function->room);
        if (function->entry && function->entry->exception_table)
            link_landing_pads(program, function);
    }
    FOR_EACH_IN (program->functions, struct function, function)
        mark_exclusive_runs(program, function);
}
