#include "patch/plan/rules.h"

#include "base/containers/each.h"
#include "patch/plan/frame.h"

struct checker {
    const struct patch_file *file;
    const struct pins *pins;
    const GArray *rows;
    uint32_t forbidden_registers;
    int32_t *old_depths, *new_depths;
    GError **error;
};

#define REFUSE(checker, row, ...) \
    patch_file_refuse((checker)->file, (row)->line, (checker)->error, __VA_ARGS__)

static void checker_clear(struct checker *checker)
{
    g_free(checker->old_depths);
    g_free(checker->new_depths);
}

static int32_t old_depth(const struct checker *checker, const struct statement *old)
{
    return checker->old_depths[old - assembled_statement(checker->file->original, 0)];
}

static int32_t new_depth(const struct checker *checker, const struct statement *statement)
{
    return checker->new_depths[statement - assembled_statement(checker->file->edited, 0)];
}

static bool is_safety_check(const struct row *row)
{
    return row->role == PIN_ROLE_POLL || row->role == PIN_ROLE_STACK_CHECK;
}

unsigned rules_allow_deletions(GArray *rows)
{
    unsigned roles = 0;
    FOR_EACH_IN (rows, struct row, row) {
        if (row->edited || !is_safety_check(row))
            continue;
        roles |= 1U << row->role;
        row->pin = NULL;
        /* The runtime may still write over a method's first instruction, so a nop stays there. */
        row->is_fixed = row->role == PIN_ROLE_STACK_CHECK;
    }
    return roles;
}

static bool refuse_loss(const struct checker *checker, const struct row *row)
{
    if (row->entry && row_is_label(row))
        return REFUSE(checker, row, "the label %s is pinned (%s); put it back where it was",
                      row->original->text, row->entry);
    const struct row *moved = NULL;
    for (size_t i = 0; i < checker->rows->len; i++) {
        const struct row *other = rows_at(checker->rows, i);
        if (!other->original && other->edited &&
            g_str_equal(other->edited->text, row->original->text))
            moved = other;
    }
    const char *other_way = moved                  ? ""
                            : is_safety_check(row) ? ", or delete it with --unsafe"
                            : row->role == PIN_ROLE_IMPLICIT_CHECK
                                ? ", or replace it with a load from the same address"
                                : "";
    return REFUSE(checker, moved ?: row, "'%s' is pinned (%s), and may not be %s; put it back%s",
                  row->original->text, row->pin ?: row->entry,
                  moved ? "moved" : "changed or deleted", other_way);
}

/* Whether the changes on the two sides of a row are one run of lines, removed and added. */
static bool is_jumped_over(const GArray *rows, size_t index)
{
    const struct row *pinned = rows_at(rows, index);
    size_t before = 0, after = 0;
    while (before < index && row_is_changed(pinned - before - 1))
        before++;
    while (index + after + 1 < rows->len && row_is_changed(pinned + after + 1))
        after++;
    for (size_t i = 0; before == after && i < before; i++) {
        const struct row *left = pinned - before + i, *right = pinned + 1 + i;
        if (!left->original == !right->original ||
            !g_str_equal((left->original ?: left->edited)->text,
                         (right->original ?: right->edited)->text))
            return false;
    }
    return before == after && before > 0;
}

static bool original_branches_to(const struct assembled *original, const char *symbol)
{
    for (uint32_t i = 0; i < original->statements->len; i++) {
        const struct statement *old = assembled_statement(original, i);
        if (old->link_count && old->instruction.flow != FLOW_CALL &&
            instruction_operand(&old->instruction, OPERAND_TARGET) &&
            g_strcmp0(assembled_link(original, old->first_link)->symbol, symbol) == 0)
            return true;
    }
    return false;
}

static bool check_flow(const struct checker *checker, const struct row *row)
{
    const struct statement *statement = row->edited;
    const struct assembled *edited = checker->file->edited;
    enum instruction_flow flow = statement->instruction.flow;
    int32_t depth = new_depth(checker, statement);
    if (flow == FLOW_CALL || statement->instruction.flags & INSTRUCTION_SYSTEM_CALL)
        return REFUSE(checker, row,
                      "an edit may not add a call: no table of the runtime's would "
                      "describe its frame");
    if (statement->refers_inside &&
        (statement->referent < 0 || statement->referent >= edited->bytes->len))
        return REFUSE(checker, row, "the target is out of reach: it lies outside the function");
    bool leaves = flow == FLOW_RETURN ||
                  (instruction_operand(&statement->instruction, OPERAND_TARGET) &&
                   !statement->refers_inside &&
                   !original_branches_to(checker->file->original,
                                         assembled_link(edited, statement->first_link)->symbol));
    if (leaves && depth != 0 && depth != FRAME_UNREACHED)
        return REFUSE(checker, row,
                      "this leaves the function with its frame still built; jump to "
                      "the instructions that take it down");
    return true;
}

static bool check_new(const struct checker *checker, const struct row *row)
{
    const struct assembled *edited = checker->file->edited;
    const struct arch_editing *editing = arch_editing(edited->arch);
    if (row->edited->kind == STATEMENT_DATA && !row->edited->link_count &&
        strstr(row->edited->text, ".L"))
        return REFUSE(checker, row,
                      "distances between labels change when the edit is placed; use "
                      "whole addresses");
    if (row->edited->kind != STATEMENT_INSTRUCTION || row->edited->boundary)
        return true;
    const uint8_t *bytes = assembled_bytes(edited, row->edited);
    if (frame_depends_on(checker->pins, bytes, row->edited->size))
        return REFUSE(checker, row,
                      "'%s' changes the frame, which the runtime and unwinders depend "
                      "on; use a register that is free here",
                      row->edited->text);
    uint32_t forbidden =
        editing->effect(bytes, row->edited->size).written & checker->forbidden_registers;
    if (forbidden && row->edited->instruction.flow != FLOW_CALL)
        return REFUSE(checker, row, "%s %s; use another register",
                      editing->register_name(__builtin_ctz(forbidden)),
                      forbidden & checker->pins->reserved_registers
                          ? "is reserved by the runtime"
                          : "belongs to the frame or to the caller");
    return check_flow(checker, row);
}

/* The change that is nearest before a row, or a branch that now leads to it. */
static const struct row *blame(const struct checker *checker, const struct row *victim)
{
    const struct row *culprit = NULL;
    for (size_t i = 0; i < checker->rows->len; i++) {
        const struct row *row = rows_at(checker->rows, i);
        if (!row->original && row->edited->refers_inside &&
            row->edited->referent == victim->edited->offset)
            return row;
        if (row_is_changed(row) && (!culprit || row < victim))
            culprit = row;
    }
    return culprit ?: victim;
}

static bool check_arrival(const struct checker *checker, const struct row *row)
{
    int32_t before = old_depth(checker, row->original), after = new_depth(checker, row->edited);
    bool is_end = row == rows_at(checker->rows, checker->rows->len - 1);
    if ((is_end || row->edited->kind == STATEMENT_DATA) && before == FRAME_UNREACHED &&
        after != FRAME_UNREACHED)
        return REFUSE(checker, blame(checker, row),
                      "control runs past the last instruction; end it "
                      "with a jump");
    if (is_end || !frame_is_known(before) || after == before || after == FRAME_UNREACHED)
        return true;
    return REFUSE(checker, blame(checker, row),
                  "this changes the frame: line %u would be reached with "
                  "a stack of another depth",
                  row->line);
}

bool rules_check_pins(const struct patch_file *file, const GArray *rows, GError **error)
{
    const struct checker checker = {file, .rows = rows, .error = error};
    for (size_t i = 0; i < rows->len; i++) {
        const struct row *row = rows_at(rows, i);
        if (!row->original)
            continue;
        if (!row->edited && (row->pin || row->entry))
            return refuse_loss(&checker, row);
        if (row->pin && is_jumped_over(rows, i))
            return REFUSE(&checker, row, "'%s' is pinned (%s), and may not be moved; put it back",
                          row->original->text, row->pin);
    }
    return true;
}

bool rules_check_frame(const struct patch_file *file, const struct pins *pins, const GArray *rows,
                       GError **error)
{
    AUTO_CLEAR(checker) checker = {file,
                                   pins,
                                   rows,
                                   frame_forbidden_registers(file->original, pins),
                                   frame_depths(file->original),
                                   frame_depths(file->edited),
                                   .error = error};
    for (size_t i = 0; i < rows->len; i++)
        if (!rows_at(rows, i)->original && !check_new(&checker, rows_at(rows, i)))
            return false;
    for (size_t i = 0; i < rows->len; i++)
        if (!row_is_changed(rows_at(rows, i)) && !check_arrival(&checker, rows_at(rows, i)))
            return false;
    return true;
}
