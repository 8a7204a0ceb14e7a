#include "arch/editing.h"

#include <elf.h>
#include <string.h>

const struct arch_editing *arch_editing(const struct arch *arch)
{
    unsigned machine = arch ? arch->elf_machine : EM_NONE;
    return machine == EM_X86_64 ? &x86_64_editing : machine == EM_AARCH64 ? &aarch64_editing : NULL;
}

const struct link_field *link_field_of(const struct arch_editing *editing, uint32_t type)
{
    for (const struct link_field *field = editing->fields; field->size; field++)
        if (field->type == type)
            return field;
    return NULL;
}

static uint64_t ones(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static uint64_t spread(const struct link_field *field, uint64_t bits)
{
    return (bits & ones(field->low_width)) << field->low_position |
           (bits & ones(field->width)) >> field->low_width << field->position;
}

static uint64_t load(const struct link_field *field, const uint8_t *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, field->size);
    return word;
}

static uint64_t base_of(const struct link_field *field, uint64_t place)
{
    return field->base == LINK_ABSOLUTE     ? 0
           : field->base == LINK_FROM_PLACE ? place
                                            : place & ~ones(field->shift);
}

bool link_field_write(const struct link_field *field, uint8_t *word, uint64_t place, uint64_t value)
{
    int64_t number = (int64_t)(value - base_of(field, place)) >> field->shift;
    uint64_t filled = (load(field, word) & ~spread(field, UINT64_MAX)) | spread(field, number);
    memcpy(word, &filled, field->size);
    int64_t rest = number >> (field->width - 1);
    return field->range == LINK_PARTIAL || rest == 0 ||
           rest == (field->range == LINK_SIGNED ? -1 : 1);
}

uint64_t link_field_read(const struct link_field *field, const uint8_t *word, uint64_t place,
                         uint64_t *known)
{
    uint64_t all = load(field, word);
    uint64_t number = (all >> field->low_position & ones(field->low_width)) |
                      (all >> field->position << field->low_width & ones(field->width));
    if (field->range == LINK_SIGNED && number >> (field->width - 1))
        number |= ~ones(field->width);
    *known = field->range == LINK_PARTIAL    ? ones(field->width) << field->shift
             : field->base == LINK_FROM_PAGE ? ~ones(field->shift)
                                             : UINT64_MAX;
    return (number << field->shift) + base_of(field, place);
}

void link_field_cover(const struct link_field *field, uint8_t *mask)
{
    uint64_t covered = load(field, mask) | spread(field, UINT64_MAX);
    memcpy(mask, &covered, field->size);
}
