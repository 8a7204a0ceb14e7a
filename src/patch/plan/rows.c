#include "patch/plan/rows.h"

#include "arch/mover.h"
#include "base/containers/diff.h"
#include "patch/plan/frame.h"

enum {
    MAX_CELLS = 1 << 29,
    PIN_WEIGHT = 1 << 10, /* so that a twin of a pinned instruction is not taken for it */
};

/* What a statement does, whatever its place. Where its branch leads is the layout's concern. */
static char *describe(const struct assembled *program, const struct statement *statement)
{
    GString *key = g_string_new(NULL);
    if (statement->kind != STATEMENT_INSTRUCTION) {
        for (const char *c = statement->text; *c; c++)
            if (!g_ascii_isspace(*c))
                g_string_append_c(key, g_ascii_tolower(*c));
        return g_string_free(g_string_append_c(key, ':'), false);
    }
    uint8_t moved[MOVER_MAX_SIZE];
    struct movable movable = {assembled_bytes(program, statement), statement->size,
                              instruction_relative_operand(&statement->instruction)};
    size_t size =
        movable.operand && statement->refers_inside
            ? program->arch->mover->move(movable, (struct placement){.reach = REACH_NEAR}, moved)
            : 0;
    for (size_t i = 0; i < (size ?: statement->size); i++)
        g_string_append_printf(key, "%02x", size ? moved[i] : movable.bytes[i]);
    for (uint32_t i = 0; i < statement->link_count; i++) {
        const struct link *link = assembled_link(program, statement->first_link + i);
        g_string_append_printf(key, " %u %s%+" G_GINT64_FORMAT, link->field->type,
                               link->symbol ?: ".", link->symbol ? link->addend : 0);
    }
    return g_string_free(key, false);
}

static uint32_t *number_statements(const struct assembled *program, GHashTable *numbers)
{
    uint32_t *keys = g_new(uint32_t, program->statements->len);
    for (uint32_t i = 0; i < program->statements->len; i++)
        keys[i] = diff_number(numbers, describe(program, assembled_statement(program, i)));
    return keys;
}

static void apply_pin(const struct assembled *original, struct row *olds, const struct pin *pin)
{
    uint32_t index = assembled_statement_at(original, pin->offset);
    if (pin->kind == PIN_ENTRY && olds[index].offset == pin->offset) {
        index -= index > 0 && row_is_label(&olds[index - 1]);
        olds[index].entry = olds[index].entry ?: pin->reason;
        return;
    }
    /* An entry in the middle of an instruction holds all of it. */
    for (; pin->kind != PIN_SYMBOL && index < original->statements->len &&
           olds[index].offset < pin->offset + pin->size;
         index++) {
        if (!row_is_label(&olds[index]) && !olds[index].is_fixed) {
            olds[index].pin = pin->reason;
            olds[index].is_fixed = true;
        }
    }
}

/* A row for each statement. */
static struct row *pin_statements(const struct assembled *original, const struct pins *pins)
{
    struct row *olds = g_new(struct row, original->statements->len);
    for (uint32_t i = 0; i < original->statements->len; i++) {
        const struct statement *old = assembled_statement(original, i);
        olds[i] = (struct row){.original = old, .offset = old->offset};
        if (old->kind == STATEMENT_INSTRUCTION &&
            frame_depends_on(pins, assembled_bytes(original, old), old->size))
            olds[i].pin = FRAME_REASON;
    }
    for (size_t i = 0; i < pins->list->len; i++)
        apply_pin(original, olds, pins_get(pins, i));
    return olds;
}

/* NULL if they are too far apart. The labels at their ends always make the last step. */
static GByteArray *find_steps(const struct assembled *original, const struct assembled *edited,
                              const struct row *olds)
{
    g_autoptr(GHashTable) numbers = diff_numbers_create();
    g_autofree uint32_t *old_keys = number_statements(original, numbers);
    g_autofree uint32_t *new_keys = number_statements(edited, numbers);
    g_autofree uint32_t *weights = g_new(uint32_t, original->statements->len);
    for (uint32_t i = 0; i < original->statements->len; i++)
        weights[i] = olds[i].pin || olds[i].entry ? PIN_WEIGHT : 1;

    struct diff_side before = {old_keys, original->statements->len - 1};
    struct diff_side after = {new_keys, edited->statements->len - 1};
    g_autoptr(GByteArray) steps = g_byte_array_new();
    if (!diff_align((struct diff_request){before, after, weights, MAX_CELLS}, steps))
        return NULL;
    return g_byte_array_append(g_steal_pointer(&steps), &(uint8_t){DIFF_KEPT}, 1);
}

GArray *rows_align(const struct assembled *original, const struct assembled *edited,
                   const struct pins *pins)
{
    g_autofree struct row *olds = pin_statements(original, pins);
    g_autoptr(GByteArray) steps = find_steps(original, edited, olds);
    if (!steps)
        return NULL;

    GArray *rows = g_array_new(false, false, sizeof(struct row));
    const struct row *next_old = olds;
    const struct statement *next_new = assembled_statement(edited, 0);
    for (size_t i = 0; i < steps->len; i++) {
        enum diff_step step = steps->data[i];
        struct row row =
            step == DIFF_ADDED ? (struct row){.offset = next_old->offset} : *next_old++;
        row.line = next_new->line;
        row.edited = step == DIFF_REMOVED ? NULL : next_new++;
        g_array_append_val(rows, row);
    }
    return rows;
}
