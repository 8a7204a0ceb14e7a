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
    if (statement->kind != STATEMENT_INSTRUCTION || statement->boundary) {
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
            olds[index].role = pin->role;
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
    /* A stack check lies inside the pin of its method's entry. */
    for (int has_role = 1; has_role >= 0; has_role--)
        for (size_t i = 0; i < pins->list->len; i++)
            if ((pins_get(pins, i)->role != PIN_ROLE_NONE) == has_role)
                apply_pin(original, olds, pins_get(pins, i));
    return olds;
}

struct aligner {
    const struct assembled *original, *edited;
    struct row *olds;
    uint32_t *old_keys, *new_keys;
    bool *is_replacement; /* by statement of the edit */
};

static void aligner_clear(struct aligner *aligner)
{
    g_free(aligner->olds);
    g_free(aligner->old_keys);
    g_free(aligner->new_keys);
    g_free(aligner->is_replacement);
}

/* NULL if they are too far apart. The labels at their ends always make the last step. */
static GByteArray *find_steps(const struct aligner *aligner)
{
    uint32_t count = aligner->original->statements->len;
    g_autofree uint32_t *weights = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        weights[i] = aligner->olds[i].pin || aligner->olds[i].entry ? PIN_WEIGHT : 1;

    struct diff_side before = {aligner->old_keys, count - 1};
    struct diff_side after = {aligner->new_keys, aligner->edited->statements->len - 1};
    g_autoptr(GByteArray) steps = g_byte_array_new();
    if (!diff_align((struct diff_request){before, after, weights, MAX_CELLS}, steps))
        return NULL;
    return g_byte_array_append(g_steal_pointer(&steps), &(uint8_t){DIFF_KEPT}, 1);
}

static GArray *make_rows(const struct aligner *aligner)
{
    g_autoptr(GByteArray) steps = find_steps(aligner);
    if (!steps)
        return NULL;
    GArray *rows = g_array_new(false, false, sizeof(struct row));
    const struct row *next_old = aligner->olds;
    for (size_t i = 0, next_new = 0; i < steps->len; i++) {
        enum diff_step step = steps->data[i];
        const struct statement *statement = assembled_statement(aligner->edited, next_new);
        struct row row =
            step == DIFF_ADDED ? (struct row){.offset = next_old->offset} : *next_old++;
        row.line = statement->line;
        if (step == DIFF_KEPT && aligner->is_replacement[next_new]) {
            row.pin = NULL;
            g_array_append_val(rows, row);
            row = (struct row){.offset = next_old->offset, .line = row.line, .is_fixed = true};
        }
        row.edited = step == DIFF_REMOVED ? NULL : statement;
        next_new += step != DIFF_REMOVED;
        g_array_append_val(rows, row);
    }
    return rows;
}

/* The memory operand of an instruction that only reads it, as text; or NULL. */
static char *place_read_by(const struct assembled *program, const struct statement *statement)
{
    const struct instruction *instruction = &statement->instruction;
    uint16_t access = instruction->flags & (INSTRUCTION_READS_MEMORY | INSTRUCTION_WRITES_MEMORY);
    if (access != INSTRUCTION_READS_MEMORY || instruction->flow != FLOW_NEXT ||
        statement->link_count || instruction_relative_operand(instruction))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    program->arch->instruction_set->format(instruction, assembled_bytes(program, statement), NULL,
                                           text);
    const char *start = strchr(text->str, '[');
    return start ? g_strndup(start, strcspn(start, "]")) : NULL;
}

/* Gives a lost load's key to the first new one beside it that would fault in the same way. */
static bool find_replacement(const struct aligner *aligner, const GArray *rows, size_t lost)
{
    const struct statement *old = rows_at(rows, lost)->original;
    g_autofree char *wanted = place_read_by(aligner->original, old);
    size_t first = lost;
    while (first > 0 && row_is_changed(rows_at(rows, first - 1)))
        first--;
    for (const struct row *row = rows_at(rows, first); wanted && row_is_changed(row); row++) {
        g_autofree char *place = row->edited ? place_read_by(aligner->edited, row->edited) : NULL;
        size_t index = place ? row->edited - assembled_statement(aligner->edited, 0) : 0;
        if (g_strcmp0(place, wanted) != 0 || aligner->is_replacement[index])
            continue;
        aligner->new_keys[index] =
            aligner->old_keys[old - assembled_statement(aligner->original, 0)];
        return aligner->is_replacement[index] = true;
    }
    return false;
}

GArray *rows_align(const struct assembled *original, const struct assembled *edited,
                   const struct pins *pins)
{
    g_autoptr(GHashTable) numbers = diff_numbers_create();
    AUTO_CLEAR(aligner) aligner = {original, edited, .olds = pin_statements(original, pins)};
    aligner.old_keys = number_statements(original, numbers);
    aligner.new_keys = number_statements(edited, numbers);
    aligner.is_replacement = g_new0(bool, edited->statements->len);
    g_autoptr(GArray) rows = make_rows(&aligner);
    bool has_replacements = false;
    for (size_t i = 0; rows && i < rows->len; i++)
        if (rows_at(rows, i)->role == PIN_ROLE_IMPLICIT_CHECK && !rows_at(rows, i)->edited)
            has_replacements |= find_replacement(&aligner, rows, i);
    return has_replacements ? make_rows(&aligner) : g_steal_pointer(&rows);
}
