/*
 * An instruction may have several encodings, and a JIT need not choose as GNU as does. So each item
 * starts as plain text, and while it comes out wrong it gets the next hint, and at last becomes
 * numbers.
 */
#include "patch/file/spelling.h"

#include "base/error.h"
#include "patch/file/assembled.h"

enum {
    PREAMBLE_LINES = 1
};

/* Mending a fault may mend those of the later kinds too. */
enum fault {
    FAULT_OF_ITS_OWN,
    FAULT_TOO_SHORT, /* of an item that depends on where others are, as the next two are */
    FAULT_TOO_LONG,
    FAULT_OF_DISTANCE,
    FAULT_NONE,
};

struct attempt {
    char *plain, *raw; /* data has no raw form */
    uint32_t tries;
    bool refers_inside;
    enum fault fault;
};

struct speller {
    const struct arch *arch;
    const struct arch_editing *editing;
    struct operand_names *names;
    const struct disasm *disasm;
    struct attempt *attempts;
    uint32_t hint_count;
};

/* How far a program's lines have been judged. */
struct reading {
    struct assembled *program;
    uint32_t line, next;
};

static void speller_clear(struct speller *speller)
{
    for (uint32_t i = 0; i < speller->disasm->items->len; i++) {
        g_free(speller->attempts[i].plain);
        g_free(speller->attempts[i].raw);
    }
    g_free(speller->attempts);
}

static char *spell_data(const struct speller *speller, const struct disasm_item *item)
{
    const struct disasm *disasm = speller->disasm;
    if (item->kind == DISASM_ADDRESS || item->kind == DISASM_OFFSET) {
        const char *target = operand_place(speller->names, disasm_entry_target(disasm, item));
        if (item->kind == DISASM_ADDRESS)
            return g_strconcat(".quad ", target, NULL);
        return g_strdup_printf(".long %s-(%s)", target,
                               operand_place(speller->names, disasm->address + item->table));
    }
    GString *text = g_string_new(NULL);
    disasm_append_text(disasm, item, NULL, text);
    /* We take .byte for instructions, if it decodes. */
    g_string_replace(text, ".byte", ".dc.b", 1);
    return g_string_free(text, false);
}

static struct attempt first_attempt(const struct speller *speller, const struct disasm_item *item,
                                    struct partial_address *partial)
{
    if (item->kind != DISASM_INSTRUCTION)
        return (struct attempt){spell_data(speller, item),
                                .refers_inside = item->target != DISASM_NONE};
    const struct instruction *instruction = &item->instruction;
    struct spelling spelling = {instruction, speller->disasm->bytes + item->offset,
                                .partial = partial};
    struct attempt attempt = {0};
    for (size_t i = 0; i < instruction->operand_count; i++) {
        if (instruction->operands[i].kind == OPERAND_PAGE && instruction->operand_count > 1)
            continue;
        spelling.names[i] = operand_name(speller->names, item, &instruction->operands[i]);
        attempt.refers_inside |= spelling.names[i] && *spelling.names[i] == '.';
    }
    GString *plain = g_string_new(NULL), *raw = g_string_new(NULL);
    speller->editing->spell(&spelling, plain);
    speller->editing->spell_raw(&spelling, raw);
    attempt.plain = g_string_free(plain, false);
    attempt.raw = g_string_free(raw, false);
    return attempt;
}

static char *text_of(const struct speller *speller, const struct attempt *attempt, uint32_t tries)
{
    if (tries == 0 || tries > speller->hint_count)
        return g_strdup(tries ? attempt->raw : attempt->plain);
    return g_strconcat(speller->editing->hints[tries - 1], " ", attempt->plain, NULL);
}

static GPtrArray *current_texts(const struct speller *speller)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < speller->disasm->items->len; i++)
        g_ptr_array_add(texts, text_of(speller, &speller->attempts[i], speller->attempts[i].tries));
    return texts;
}

char *spelling_join(const struct arch *arch, const struct operand_names *names,
                    const GPtrArray *texts)
{
    GString *text = g_string_new(arch_editing(arch)->preamble);
    for (uint32_t i = 0; i < texts->len; i++) {
        g_string_append_c(text, '\n');
        if (names->is_labelled[i])
            g_string_append_printf(text, ".L%x: ", disasm_item(names->disasm, i)->offset);
        g_string_append(text, texts->pdata[i]);
    }
    return g_string_free(g_string_append_c(text, '\n'), false);
}

/* Links the bytes that were made for an item as if they lay in its place, and compares them. */
static bool is_same(const struct speller *speller, const struct disasm_item *item,
                    struct assembled *program, const struct statement *made)
{
    const struct disasm *disasm = speller->disasm;
    for (uint32_t i = 0; i < made->link_count; i++) {
        const struct link *link = assembled_link(program, made->first_link + i);
        uint64_t base =
            link->symbol ? operand_symbol_value(speller->names, link->symbol) : disasm->address;
        if (!link_field_write(link->field, program->bytes->data + link->offset,
                              disasm->address + item->offset + link->offset - made->offset,
                              base + link->addend))
            return false;
    }
    return memcmp(assembled_bytes(program, made), disasm->bytes + item->offset, item->size) == 0;
}

/* Judges what the next line of a program made, which was meant to be the item. */
static enum fault judge_line(const struct speller *speller, uint32_t index, struct reading *reading)
{
    const struct disasm_item *item = disasm_item(speller->disasm, index);
    struct assembled *program = reading->program;
    const struct statement *made = NULL;
    uint32_t size = 0;
    for (reading->line++; reading->next < program->statements->len; reading->next++) {
        const struct statement *statement = assembled_statement(program, reading->next);
        if (statement->line > reading->line)
            break;
        size += statement->size;
        made = statement->size ? statement : made;
    }
    if (made && size == item->size && made->size == size && is_same(speller, item, program, made))
        return FAULT_NONE;
    if (!speller->attempts[index].refers_inside || !made)
        return FAULT_OF_ITS_OWN;
    return size < item->size   ? FAULT_TOO_SHORT
           : size > item->size ? FAULT_TOO_LONG
                               : FAULT_OF_DISTANCE;
}

/* Returns the first kind of fault that any item has. */
static enum fault find_faults(const struct speller *speller, struct assembled *program)
{
    struct reading reading = {program, .line = PREAMBLE_LINES};
    enum fault first = FAULT_NONE;
    for (uint32_t i = 0; i < speller->disasm->items->len; i++) {
        speller->attempts[i].fault = judge_line(speller, i, &reading);
        first = MIN(first, speller->attempts[i].fault);
    }
    return first;
}

static bool awaits_hint(const struct attempt *attempt)
{
    return attempt->fault == FAULT_OF_ITS_OWN && attempt->raw && !attempt->refers_inside &&
           attempt->tries == 0;
}

/* Most of the time goes into starting GNU as, so one run tries every hint on every such item. */
static bool try_all_hints(const struct speller *speller, GError **error)
{
    g_autoptr(GString) text = g_string_new(speller->editing->preamble);
    for (uint32_t i = 0; i < speller->disasm->items->len; i++) {
        for (uint32_t tries = 1; awaits_hint(&speller->attempts[i]) && tries <= speller->hint_count;
             tries++) {
            g_autofree char *line = text_of(speller, &speller->attempts[i], tries);
            g_string_append_printf(text, "\n%s", line);
        }
    }
    AUTO(assembled) program = assembled_create(speller->arch, text->str, NULL, error);
    struct reading reading = {program, .line = PREAMBLE_LINES};
    for (uint32_t i = 0; program && i < speller->disasm->items->len; i++) {
        struct attempt *attempt = &speller->attempts[i];
        if (!awaits_hint(attempt))
            continue;
        attempt->tries = speller->hint_count + 1;
        for (uint32_t tries = 1; tries <= speller->hint_count; tries++)
            if (judge_line(speller, i, &reading) == FAULT_NONE)
                attempt->tries = MIN(attempt->tries, tries);
    }
    return program;
}

static bool try_next(const struct speller *speller, enum fault fault, GError **error)
{
    bool has_next = false;
    uint32_t culprit = 0;
    for (uint32_t i = 0; i < speller->disasm->items->len; i++) {
        struct attempt *attempt = &speller->attempts[i];
        if (attempt->fault != fault)
            continue;
        culprit = i;
        if (attempt->raw && attempt->tries <= speller->hint_count) {
            attempt->tries++;
            has_next = true;
        }
    }
    return has_next || error_set(error, "GNU as gives other bytes for '%s', at offset 0x%x",
                                 speller->attempts[culprit].plain,
                                 disasm_item(speller->disasm, culprit)->offset);
}

static void list_readings(const struct speller *speller, GPtrArray *readings)
{
    for (uint32_t i = 0; i < speller->disasm->items->len; i++) {
        const struct attempt *attempt = &speller->attempts[i];
        const struct disasm_item *item = disasm_item(speller->disasm, i);
        bool is_raw = attempt->tries > speller->hint_count && *attempt->plain != '.';
        g_ptr_array_add(readings, !is_raw ? NULL
                                  : item->instruction.flags & INSTRUCTION_NOP
                                      ? g_strdup_printf(".nops %u", item->size)
                                      : g_strdup(attempt->plain));
    }
}

GPtrArray *spelling_find(const struct arch *arch, struct operand_names *names, GPtrArray *readings,
                         GError **error)
{
    AUTO_CLEAR(speller) speller = {arch, arch_editing(arch), names, names->disasm,
                                   .attempts = g_new0(struct attempt, names->disasm->items->len)};
    speller.hint_count = g_strv_length((char **)speller.editing->hints);
    struct partial_address partial[REGISTER_COUNT] = {0};
    for (uint32_t i = 0; i < speller.disasm->items->len; i++)
        speller.attempts[i] = first_attempt(&speller, disasm_item(speller.disasm, i), partial);
    for (bool is_first = true;; is_first = false) {
        g_autoptr(GPtrArray) texts = current_texts(&speller);
        g_autofree char *whole = spelling_join(arch, names, texts);
        AUTO(assembled) program = assembled_create(arch, whole, NULL, error);
        if (!program)
            return NULL;
        enum fault fault = find_faults(&speller, program);
        if (fault == FAULT_NONE) {
            list_readings(&speller, readings);
            return g_steal_pointer(&texts);
        }
        if (is_first && fault == FAULT_OF_ITS_OWN ? !try_all_hints(&speller, error)
                                                  : !try_next(&speller, fault, error))
            return NULL;
    }
}
