#include "patch/plan/binding.h"

enum {
    SHOWN_INSTRUCTIONS = 4
};

/* A file may have a number where the runtime knows of an address, as one from a recording does. */
static void ignore_what_varies(const struct assembled *original, const struct pin *pin,
                               uint8_t *ignored)
{
    for (uint32_t at = pin->offset; at < pin->offset + pin->size; at++)
        if (pin->kind == PIN_CHANGING ||
            (pin->kind == PIN_SYMBOL &&
             !assembled_statement(original, assembled_statement_at(original, at))->link_count))
            ignored[at] = 0xff;
}

/* The first offset at which they differ, or the size of the shorter. */
static uint32_t compare(const struct assembled *original, const struct subject *subject,
                        bool ignores_branches)
{
    uint32_t size = MIN(original->bytes->len, subject->code->size);
    g_autofree uint8_t *ignored = g_malloc0(MAX(original->bytes->len, subject->code->size));
    for (size_t i = 0; i < original->links->len; i++)
        link_field_cover(assembled_link(original, i)->field,
                         ignored + assembled_link(original, i)->offset);
    for (size_t i = 0; i < subject->pins->list->len; i++)
        ignore_what_varies(original, pins_get(subject->pins, i), ignored);
    for (size_t i = 0; ignores_branches && i < original->statements->len; i++) {
        const struct statement *statement = assembled_statement(original, i);
        const struct instruction_operand *operand =
            instruction_relative_operand(&statement->instruction);
        if (operand)
            memset(ignored + statement->offset + operand->offset, 0xff, operand->size);
    }
    const uint8_t *live = subject_bytes(subject);
    uint32_t at = 0;
    while (at < size && !((original->bytes->data[at] ^ live[at]) & ~ignored[at]))
        at++;
    return at;
}

bool binding_matches(const struct patch_file *file, const struct subject *subject)
{
    return file->original->bytes->len == subject->code->size &&
           compare(file->original, subject, false) == subject->code->size;
}

uint32_t binding_difference(const struct patch_file *file, const struct subject *subject,
                            GPtrArray *lines)
{
    const struct assembled *original = file->original;
    uint32_t at = compare(original, subject, true);
    if (at == subject->code->size && at == original->bytes->len)
        at = compare(original, subject, false);
    uint32_t index = assembled_statement_at(original, at);
    at = assembled_statement(original, index)->offset;
    for (; lines && lines->len < SHOWN_INSTRUCTIONS && index < original->statements->len; index++)
        if (assembled_statement(original, index)->size)
            g_ptr_array_add(lines,
                            g_strconcat("- ", assembled_statement(original, index)->text, NULL));
    struct instruction step;
    for (uint32_t i = 0, offset = at;
         lines && i < SHOWN_INSTRUCTIONS &&
         pins_decode(subject->pins, subject->code->address + offset, &step);
         i++, offset += step.length) {
        GString *text = g_string_new("+ ");
        original->arch->instruction_set->format(&step, subject_bytes(subject) + offset, NULL, text);
        g_ptr_array_add(lines, g_string_free(text, false));
    }
    return at;
}

static const struct pin *changing_pin_at(const struct pins *pins, uint32_t offset)
{
    for (size_t i = 0; i < pins->list->len; i++)
        if (pins_get(pins, i)->kind == PIN_CHANGING &&
            offset - pins_get(pins, i)->offset < pins_get(pins, i)->size)
            return pins_get(pins, i);
    return NULL;
}

/*
 * Reads a symbol from where the original uses it. Returns whether it does; if the runtime rewrites
 * all those places, `obstacle` is one of their pins.
 */
static bool read_symbol(const struct assembled *original, const struct subject *subject,
                        const char *name, uint64_t *value, const struct pin **obstacle)
{
    uint64_t known = 0;
    *value = 0;
    for (size_t i = 0; i < original->links->len; i++) {
        const struct link *link = assembled_link(original, i);
        if (g_strcmp0(link->symbol, name) != 0)
            continue;
        const struct pin *pin = changing_pin_at(subject->pins, link->offset);
        *obstacle = pin ?: *obstacle;
        if (pin)
            continue;
        uint64_t bits, part = link_field_read(link->field, subject_bytes(subject) + link->offset,
                                              subject->code->address + link->offset, &bits);
        *value |= (part - link->addend) & bits & ~known;
        known |= bits;
    }
    if (known)
        *obstacle = NULL;
    return known || *obstacle;
}

/* The function's own file comes first, as it would for a static symbol. */
static bool look_up(const struct subject *subject, const char *name, uint64_t *value)
{
    const struct address_space *space = &subject->process->space;
    const struct mapping *own = address_space_mapping(space, subject->code->address);
    if (own && own->elf && elf_image_find_symbol(own->elf, name, true, value)) {
        *value += own->bias;
        return true;
    }
    for (const struct range *range = range_map_next(space->mappings->map, 0); range;
         range = range_map_next(space->mappings->map, range->end)) {
        const struct mapping *mapping = range->value;
        if (mapping->elf && elf_image_find_symbol(mapping->elf, name, false, value)) {
            *value += mapping->bias;
            return true;
        }
    }
    return false;
}

bool binding_link(const struct patch_file *file, const struct subject *subject,
                  const struct statement *statement, uint8_t *bytes, GError **error)
{
    for (uint32_t i = 0; i < statement->link_count; i++) {
        const struct link *link = assembled_link(file->edited, statement->first_link + i);
        const struct pin *obstacle = NULL;
        uint64_t value = 0;
        if (!link->symbol)
            continue;
        if (*link->symbol &&
            !read_symbol(file->original, subject, link->symbol, &value, &obstacle) &&
            !look_up(subject, link->symbol, &value))
            return patch_file_refuse(file, statement->line, error,
                                     "unknown symbol '%s'; use a label, a name from the top of the "
                                     "file, or a symbol of the program",
                                     link->symbol);
        if (obstacle)
            return patch_file_refuse(
                file, statement->line, error,
                "a copy of '%s' would go stale (%s); take it from the register "
                "that the pinned instruction loads",
                link->symbol, obstacle->reason);
        if (!link_field_write(link->field, bytes + link->offset,
                              subject->code->address + link->offset, value + link->addend))
            return patch_file_refuse(
                file, statement->line, error,
                "%s is out of this instruction's reach; load the whole address "
                "into a register",
                *link->symbol ? link->symbol : "the address");
    }
    return true;
}
