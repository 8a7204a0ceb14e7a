#include "description.h"

#include <string.h>

static int check_fields(const struct jitscope_code_desc *desc, struct refusal *why)
{
    uintptr_t start = (uintptr_t)desc->code;
    if (desc->flags & ~(uint64_t)JITSCOPE_FRAMELESS)
        return refuse(why, E2BIG, "flags has a bit that this library does not know");
    if (!start)
        return refuse(why, EINVAL, "code is NULL");
    if (start + desc->code_size <= start)
        return refuse(why, EINVAL, "code_size is 0, or reaches beyond the address space");
    if (!desc->eh_frame != !desc->eh_frame_size)
        return refuse(why, EINVAL, "only one of eh_frame and eh_frame_size is set");
    if (!desc->frame_steps && desc->frame_step_count)
        return refuse(why, EINVAL, "frame_steps is NULL, but frame_step_count is not 0");
    if (!desc->lines && desc->line_count)
        return refuse(why, EINVAL, "lines is NULL, but line_count is not 0");
    if (!desc->inlined_calls && desc->inlined_call_count)
        return refuse(why, EINVAL, "inlined_calls is NULL, but inlined_call_count is not 0");
    if (!desc->relocations && desc->relocation_count)
        return refuse(why, EINVAL, "relocations is NULL, but relocation_count is not 0");
    return 0;
}

static int check_tables(const struct jitscope_code_desc *desc, struct refusal *why)
{
    for (size_t i = 0; i < desc->line_count; i++) {
        const struct jitscope_line *line = &desc->lines[i];
        if (line->offset > desc->code_size)
            return refuse_element(why, "lines", i, "offset is beyond code_size");
        if (i && line->offset < line[-1].offset)
            return refuse_element(why, "lines", i, "offset is less than the one before");
        if (line->inlined_call > desc->inlined_call_count)
            return refuse_element(why, "lines", i, "inlined_call is above inlined_call_count");
    }
    for (size_t i = 0; i < desc->inlined_call_count; i++)
        if (desc->inlined_calls[i].caller > i)
            return refuse_element(why, "inlined_calls", i, "caller is not an earlier entry");
    for (size_t i = 0; i < desc->relocation_count; i++) {
        const struct jitscope_relocation *given = &desc->relocations[i];
        if ((uint64_t)given->offset + given->size > desc->code_size)
            return refuse_element(why, "relocations", i, "it ends beyond code_size");
        if (given->kind < JITSCOPE_RELOCATION_SYMBOL || given->kind > JITSCOPE_RELOCATION_DATA)
            return refuse_element(why, "relocations", i,
                                  "kind is not a JITSCOPE_RELOCATION_ constant");
    }
    return 0;
}

int description_read(struct jitscope_code_desc *desc, const struct jitscope_code_desc *given,
                     struct refusal *why)
{
    static const char wrong_size[] = "struct_size is not sizeof(struct jitscope_code_desc)";
    const size_t oldest = offsetof(struct jitscope_code_desc, eh_frame), implausible = 4096;
    if (!given)
        return refuse(why, EINVAL, "the description is NULL");
    if (given->struct_size < oldest || given->struct_size % sizeof(size_t))
        return refuse(why, EINVAL, wrong_size);
    if (given->struct_size > implausible)
        return refuse(why, E2BIG, wrong_size);
    for (size_t i = sizeof *desc; i < given->struct_size; i++)
        if (((const char *)given)[i])
            return refuse(why, E2BIG, "it sets a field that this library is too old to know");
    if (given->struct_size >= sizeof *desc) {
        *desc = *given;
    } else {
        memset(desc, 0, sizeof *desc);
        memcpy(desc, given, given->struct_size);
    }
    return check_fields(desc, why) ?: check_tables(desc, why);
}
