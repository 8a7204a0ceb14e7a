/* Functions are what unwind entries and symbols bound. What is left between them is guessed at. */
#include "cover/analysis/program.h"

#include "base/containers/search.h"
#include "rewrite/unwind_rows.h"

static bool decode(const struct program *program, uint64_t address, uint64_t end,
                   struct instruction *instruction)
{
    struct cursor bytes = binary_at(program->binary, address);
    return program->binary->arch->instruction_set->decode(
        bytes.next, MIN(end - address, cursor_left(&bytes)), address, instruction);
}

static uint64_t skip_padding(const struct program *program, uint64_t address, uint64_t end)
{
    while (address < end) {
        struct instruction instruction;
        struct cursor bytes = binary_at(program->binary, address);
        const struct instruction_mover *mover = program->binary->arch->mover;
        size_t unit = program->binary->arch->instruction_set->alignment;
        if (decode(program, address, end, &instruction) &&
            (instruction.flags & INSTRUCTION_NOP ||
             !memcmp(bytes.next, mover->trap, mover->trap_size)))
            address += instruction.length;
        else if (end - address >= unit && cursor_unsigned(&bytes, unit) == 0)
            address += unit;
        else
            break;
    }
    return address;
}

/* The first symbol at or above an address, or NULL. */
static const struct binary_symbol *symbol_from(const struct binary *binary, uint64_t address)
{
    const struct binary_symbol *all = (const void *)binary->symbols->data;
    size_t count = SEARCH_COUNT(binary->symbols->len, i, all[i].address < address);
    return count < binary->symbols->len ? &all[count] : NULL;
}

/* A function may begin with what looks like padding. */
static uint64_t next_known_start(const struct binary *binary, uint64_t address)
{
    const uint64_t *roots = (const uint64_t *)binary->roots->data;
    size_t count = SEARCH_COUNT(binary->roots->len, i, roots[i] < address);
    const struct binary_symbol *symbol = symbol_from(binary, address);
    return MIN(count < binary->roots->len ? roots[count] : UINT64_MAX,
               symbol && symbol->is_function ? symbol->address : UINT64_MAX);
}

/* It ends where control stops and no branch has gone further. */
static uint64_t guess_end(const struct program *program, uint64_t address, uint64_t limit)
{
    struct instruction instruction;
    for (uint64_t furthest = address; address < limit;) {
        if (!decode(program, address, limit, &instruction) ||
            instruction.flags & INSTRUCTION_UNLIKELY)
            return limit;
        address += instruction.length;
        const struct instruction_operand *target =
            instruction_operand(&instruction, OPERAND_TARGET);
        if (instruction.flow == FLOW_BRANCH && target && target->value < limit)
            furthest = MAX(furthest, target->value);
        if (!instruction_falls_through(&instruction) && address > furthest)
            break;
    }
    return address;
}

static void add_function(struct program *program, struct function function)
{
    function.group = program->functions->len;
    function.room = function.end - function.start;
    function.is_selected = true;
    g_array_append_val(program->functions, function);
}

static void fill_gap(struct program *program, uint64_t address, uint64_t end)
{
    while (address < end) {
        uint64_t start =
            skip_padding(program, address, MIN(end, next_known_start(program->binary, address)));
        struct function *before = program_function_at(program, address - 1);
        if (before)
            before->room = start - before->start;
        if (start == end)
            return;
        const struct binary_symbol *symbol = symbol_from(program->binary, start);
        const struct binary_symbol *above = symbol_from(program->binary, start + 1);
        bool is_named = symbol && symbol->address == start && symbol->is_function;
        bool is_sized = is_named && symbol->size && symbol->size <= end - start;
        address = is_sized ? start + symbol->size
                           : guess_end(program, start, above ? MIN(above->address, end) : end);
        add_function(program,
                     (struct function){.start = start,
                                       .end = address,
                                       .is_guessed = !is_sized,
                                       .is_head = is_named && !strstr(symbol->name, ".cold")});
    }
}

static void add_described(struct program *program, const struct eh_entry *entry)
{
    struct function function = {.start = entry->start, .end = entry->end, .entry = entry};
    AUTO(unwind_rows) rows = unwind_rows_read(entry);
    if (!rows || strchr(entry->common->marks, 'S'))
        function.skipped = "its unwind entry is of an unusual kind";
    else
        function.is_head = unwind_rows_is_entry_state(rows, program->binary->arch, entry->start);
    add_function(program, function);
}

static void find_functions(struct program *program, struct extent section)
{
    const GArray *entries = program->binary->frames->entries;
    const struct eh_entry *all = (const void *)entries->data;
    uint64_t reached = section.start;
    for (size_t i = SEARCH_COUNT(entries->len, j, all[j].start < section.start);
         i < entries->len && all[i].start < section.end; i++) {
        if (all[i].start < reached || all[i].end > section.end) {
            struct function *other = program_function_at(program, all[i].start);
            if (other)
                function_skip(other, "its unwind entry overlaps another");
            continue;
        }
        fill_gap(program, reached, all[i].start);
        add_described(program, &all[i]);
        reached = all[i].end;
    }
    fill_gap(program, reached, section.end);
}

static struct step step_from(const struct binary *binary, const struct instruction *instruction)
{
    struct step step = {.address = instruction->address,
                        .block = OUTSIDE,
                        .flags = instruction->flags,
                        .length = instruction->length,
                        .flow = instruction->flow};
    for (size_t i = 0; i < instruction->operand_count && !step.is_relative; i++) {
        const struct instruction_operand *operand = &instruction->operands[i];
        bool may_be_address = binary->header.e_type == ET_EXEC && operand->value >= binary->start &&
                              operand->value < binary->end;
        if (operand->is_relative || may_be_address) {
            step.value = operand->value;
            step.kind = operand->kind;
            step.is_relative = operand->is_relative;
            step.offset = operand->offset;
            step.size = operand->size;
        }
    }
    return step;
}

static bool names_fork(const struct prober *prober, const struct instruction *instruction)
{
    const struct instruction_operand *number = instruction_operand(instruction, OPERAND_IMMEDIATE);
    for (size_t i = 0; number && i < G_N_ELEMENTS(prober->fork_calls); i++)
        if ((int64_t)number->value == prober->fork_calls[i])
            return true;
    return false;
}

static void read_steps(struct program *program, struct function *function)
{
    const struct instruction_set *set = program->binary->arch->instruction_set;
    const uint8_t *bytes = binary_at(program->binary, function->start).next;
    size_t size = function->end - function->start;
    bool has_fork_number = false, is_sound = true;
    function->first_step = program->steps->len;
    struct instruction instruction;
    for (size_t at = 0; at < size; at += instruction.length) {
        if (!set->decode(bytes + at, size - at, function->start + at, &instruction) ||
            instruction.flags & INSTRUCTION_UNLIKELY) {
            is_sound = false;
            instruction.length = set->alignment;
            continue;
        }
        function->conflicts |=
            program->prober->conflicts && program->prober->conflicts(&instruction, bytes + at);
        has_fork_number |= names_fork(program->prober, &instruction);
        function->forks |= has_fork_number && instruction.flags & INSTRUCTION_SYSTEM_CALL;
        struct step step = step_from(program->binary, &instruction);
        g_array_append_val(program->steps, step);
    }
    function->conflicts &= is_sound && !function->is_guessed;
    if (!is_sound)
        function->skipped = "it holds data, or instructions that programs do not use";
    if (!is_sound && function->is_guessed)
        g_array_set_size(program->steps, function->first_step);
    function->step_count = program->steps->len - function->first_step;
}

struct program *program_discover(struct binary *binary, struct progress progress)
{
    struct program *program = g_new(struct program, 1);
    *program = (struct program){
        .binary = binary,
        .prober = prober_for(binary->arch),
        .functions = g_array_new(false, false, sizeof(struct function)),
        .steps = g_array_sized_new(false, false, sizeof(struct step), 1),
        .blocks = g_array_sized_new(false, false, sizeof(struct block), 1),
        .entries = g_array_new(false, false, sizeof(struct table_entry)),
        .diversions = g_array_new(false, false, sizeof(struct diversion)),
        .possible_pointers = g_array_new(false, false, sizeof(uint64_t)),
    };
    FOR_EACH_IN (binary->code, struct extent, section)
        find_functions(program, *section);
    for (uint32_t i = 0; i < program->functions->len; i++) {
        progress.report(progress.context, "decoding", i, program->functions->len);
        read_steps(program, program_function(program, i));
    }
    return program;
}
