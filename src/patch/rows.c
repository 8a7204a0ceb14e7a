#include "patch/rows.h"

#include "arch/mover.h"
#include "patch/frame.h"

enum {
    LARGEST_TABLE = 1 << 29,
    PIN_WEIGHT = 1 << 10, /* so that a twin of a pinned instruction is not taken for it */
};

enum step {
    STEP_BOTH,
    STEP_OLD,
    STEP_NEW
};

struct aligner {
    const struct assembled *original, *edited;
    struct row *olds; /* a row for each original statement, with its pins */
    uint32_t *old_keys, *new_keys;
    GArray *rows;
    uint32_t old_count, new_count; /* that have been given rows */
};

static void aligner_clear(struct aligner *aligner)
{
    g_free(aligner->olds);
    g_free(aligner->old_keys);
    g_free(aligner->new_keys);
}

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
                              relative_operand(&statement->instruction)};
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
    for (uint32_t i = 0; i < program->statements->len; i++) {
        char *key = describe(program, assembled_statement(program, i));
        keys[i] =
            GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key)) ?: g_hash_table_size(numbers) + 1;
        g_hash_table_insert(numbers, key, GUINT_TO_POINTER(keys[i]));
    }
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

static void take(struct aligner *aligner, enum step step)
{
    const struct statement *statement = assembled_statement(aligner->edited, aligner->new_count);
    struct row row = aligner->olds[aligner->old_count];
    if (step == STEP_NEW)
        row = (struct row){.offset = row.offset};
    row.edited = step == STEP_OLD ? NULL : statement;
    row.line = statement->line;
    g_array_append_val(aligner->rows, row);
    aligner->old_count += step != STEP_NEW;
    aligner->new_count += step != STEP_OLD;
}

/* The heaviest common subsequence of the next so many statements. Deletions come first. */
static void align_middle(struct aligner *aligner, size_t old_size, size_t new_size)
{
    const uint32_t *old_keys = aligner->old_keys + aligner->old_count;
    const uint32_t *new_keys = aligner->new_keys + aligner->new_count;
    g_autofree uint8_t *steps = g_malloc(old_size * new_size + 1);
    g_autofree uint64_t *best = g_new0(uint64_t, new_size + 1);
    for (size_t i = old_size; i-- > 0;) {
        const struct row *old = &aligner->olds[aligner->old_count + i];
        uint64_t weight = old->pin || old->entry ? PIN_WEIGHT : 1, diagonal = 0;
        for (size_t j = new_size; j-- > 0;) {
            uint64_t both = old_keys[i] == new_keys[j] ? diagonal + weight : 0;
            diagonal = best[j];
            best[j] = MAX(both, MAX(diagonal, best[j + 1]));
            steps[i * new_size + j] = both && best[j] == both ? STEP_BOTH
                                      : best[j] == diagonal   ? STEP_OLD
                                                              : STEP_NEW;
        }
    }
    for (size_t i = 0, j = 0; i < old_size || j < new_size;) {
        enum step step = i == old_size   ? STEP_NEW
                         : j == new_size ? STEP_OLD
                                         : steps[i * new_size + j];
        take(aligner, step);
        i += step != STEP_NEW;
        j += step != STEP_OLD;
    }
}

GArray *rows_align(const struct assembled *original, const struct assembled *edited,
                   const struct pins *pins)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct row));
    AUTO_CLEAR(aligner) aligner = {original, edited, pin_statements(original, pins), .rows = rows};
    aligner.old_keys = number_statements(original, numbers);
    aligner.new_keys = number_statements(edited, numbers);

    size_t old_end = original->statements->len - 1, new_end = edited->statements->len - 1;
    while (aligner.old_count < MIN(old_end, new_end) &&
           aligner.old_keys[aligner.old_count] == aligner.new_keys[aligner.new_count])
        take(&aligner, STEP_BOTH);
    while (MIN(old_end, new_end) > aligner.old_count &&
           aligner.old_keys[old_end - 1] == aligner.new_keys[new_end - 1]) {
        old_end--;
        new_end--;
    }
    size_t old_size = old_end - aligner.old_count, new_size = new_end - aligner.new_count;
    if (old_size * new_size > LARGEST_TABLE)
        return NULL;
    align_middle(&aligner, old_size, new_size);
    while (aligner.old_count < original->statements->len)
        take(&aligner, STEP_BOTH);
    return g_steal_pointer(&rows);
}
