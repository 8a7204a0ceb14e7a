/*
 * The program's tables and pointers stay as they are, so a jump that goes by them leads to old
 * code. Each place that it may lead to gets a jump to its copy. Where the next such place is too
 * near for that, a short jump leads to one in the unused bytes around.
 */
#include "cover/analysis/program.h"

enum {
    SHORT_REACH = 128
};

struct old_code {
    const struct program *program;
    uint64_t start, end;
    bool *is_used; /* for each byte */
    size_t jump_size, short_jump_size;
};

static size_t size_of_jump(const struct program *program, enum reach reach)
{
    uint8_t code[MOVER_MAX_SIZE];
    return program->binary->arch->mover->jump((struct placement){.reach = reach}, code);
}

static bool claim(const struct old_code *code, uint64_t address, size_t size)
{
    if (address < code->start || address + size > code->end)
        return false;
    bool *bytes = code->is_used + (address - code->start);
    return !memchr(bytes, true, size) && memset(bytes, true, size);
}

/* From the last to the first, so that each takes only what the later ones have left. */
static bool divert(const struct old_code *code, const struct step *step, GArray *diversions)
{
    struct diversion diversion = {step - program_step(code->program, 0), .jump = step->address};
    size_t landing = step->flags & INSTRUCTION_LANDING ? step->length : 0;
    if (landing && claim(code, step->address, landing + code->jump_size))
        diversion.keeps_landing = true;
    else if (claim(code, step->address, code->jump_size))
        diversion.keeps_landing = false;
    else if (claim(code, step->address, code->short_jump_size))
        diversion.jump = 0;
    else
        return false;
    g_array_append_val(diversions, diversion);
    return true;
}

static bool place_jump(const struct old_code *code, struct diversion *diversion)
{
    uint64_t from = program_step(code->program, diversion->step)->address + code->short_jump_size;
    for (uint64_t at = from - MIN(from, SHORT_REACH); at < from + SHORT_REACH; at++)
        if (claim(code, at, code->jump_size))
            return (diversion->jump = at);
    return false;
}

bool program_divert_cases(struct program *program, const struct function *function)
{
    if (!program_group(program, function)->needs_diversions)
        return true;
    g_autofree bool *is_used = g_new0(bool, function->room);
    struct old_code code = {program,
                            function->start,
                            function->start + function->room,
                            is_used,
                            size_of_jump(program, REACH_NEAR),
                            size_of_jump(program, REACH_SHORT)};
    if (function->is_head)
        claim(&code, function->start, program_entry_jump_size(program, function));
    g_autoptr(GArray) diversions = g_array_new(false, false, sizeof(struct diversion));
    for (uint32_t i = function->step_count; i-- > 0;) {
        const struct step *step = program_step(program, function->first_step + i);
        if (step->marks & STEP_IS_CASE && !divert(&code, step, diversions))
            return false;
    }
    for (size_t i = diversions->len; i-- > 0;) {
        struct diversion *diversion = &g_array_index(diversions, struct diversion, i);
        if (!diversion->jump && !place_jump(&code, diversion))
            return false;
    }
    g_array_append_vals(program->diversions, diversions->data, diversions->len);
    return true;
}
