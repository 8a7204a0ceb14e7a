/* Checks what a JIT says about a function and packs it into an entry. */
#include <errno.h>
#include <stdlib.h>

#include "entry.h"

/* The strings that tables refer to. Neighbours mostly share a file, so the last one is reused. */
struct strings {
    struct buffer text;
    const char *last;
    uint32_t last_offset;
};

static size_t begin_section(struct buffer *out, enum jitscope_section_kind kind)
{
    size_t start = out->size;
    buffer_put(out, &(struct jitscope_section){.kind = kind}, sizeof(struct jitscope_section));
    return start;
}

static void end_section(struct buffer *out, size_t start)
{
    buffer_close_length(out, start + offsetof(struct jitscope_section, size));
    buffer_align(out);
}

static void put_text(struct buffer *out, enum jitscope_section_kind kind, const char *text)
{
    if (!text)
        return;
    size_t section = begin_section(out, kind);
    buffer_put_string(out, text);
    end_section(out, section);
}

static int compare_fdes(const void *left, const void *right)
{
    const struct jitscope_stored_fde *a = left, *b = right;
    return (a->code_offset > b->code_offset) - (a->code_offset < b->code_offset);
}

static const struct eh_frame_record *record_at(const struct buffer *out, size_t offset)
{
    return (const void *)(out->bytes + offset);
}

static void put_fde_index(struct buffer *out, size_t eh_frame, uint64_t code)
{
    if (out->failed || !eh_frame_next(eh_frame_next(record_at(out, eh_frame)))->length)
        return;
    size_t section = begin_section(out, JITSCOPE_SECTION_FDE_INDEX);
    size_t table = out->size, count = 0;
    for (size_t offset = 0; record_at(out, eh_frame + offset)->length;) {
        const struct eh_frame_record *record = record_at(out, eh_frame + offset);
        size_t next = offset + sizeof record->length + record->length;
        if (record->cie_distance) {
            struct jitscope_stored_fde row = {record->start - code, offset};
            buffer_put(out, &row, sizeof row);
            count++;
        }
        offset = next;
    }
    if (!out->failed)
        qsort(out->bytes + table, count, sizeof(struct jitscope_stored_fde), compare_fdes);
    end_section(out, section);
}

static int put_unwind_rules(struct buffer *out, const struct jitscope_code_desc *desc)
{
    int sources =
        !!desc->eh_frame + !!desc->frame_step_count + !!(desc->flags & JITSCOPE_FRAMELESS);
    if (sources != 1)
        return sources ? -EINVAL : 0;
    size_t section = begin_section(out, JITSCOPE_SECTION_EH_FRAME);
    size_t eh_frame = out->size;
    int result = desc->eh_frame ? eh_frame_copy(out, desc) : eh_frame_from_steps(out, desc);
    end_section(out, section);
    if (result == 0)
        put_fde_index(out, eh_frame, (uintptr_t)desc->code);
    return result;
}

static uint32_t string_offset(struct strings *strings, const char *text)
{
    if (!text)
        return 0;
    if (text != strings->last) {
        strings->last = text;
        strings->last_offset = strings->text.size;
        buffer_put_string(&strings->text, text);
    }
    return strings->last_offset;
}

static bool put_lines(struct buffer *out, const struct jitscope_code_desc *desc,
                      struct strings *strings)
{
    size_t section = begin_section(out, JITSCOPE_SECTION_LINES);
    for (size_t i = 0; i < desc->line_count; i++) {
        const struct jitscope_line *line = &desc->lines[i];
        if (line->offset > desc->code_size || (i && line->offset < line[-1].offset) ||
            line->inlined_call > desc->inlined_call_count)
            return false;
        struct jitscope_stored_line row = {line->offset, line->line, line->inlined_call,
                                           string_offset(strings, line->file)};
        buffer_put(out, &row, sizeof row);
    }
    end_section(out, section);
    return true;
}

static bool put_inlined_calls(struct buffer *out, const struct jitscope_code_desc *desc,
                              struct strings *strings)
{
    size_t section = begin_section(out, JITSCOPE_SECTION_INLINED_CALLS);
    for (size_t i = 0; i < desc->inlined_call_count; i++) {
        const struct jitscope_inlined_call *call = &desc->inlined_calls[i];
        if (call->caller > i)
            return false;
        struct jitscope_stored_call row = {.caller = call->caller, .call_line = call->call_line};
        row.name = string_offset(strings, call->name);
        row.file = string_offset(strings, call->file);
        buffer_put(out, &row, sizeof row);
    }
    end_section(out, section);
    return true;
}

static bool put_relocations(struct buffer *out, const struct jitscope_code_desc *desc,
                            struct strings *strings)
{
    size_t section = begin_section(out, JITSCOPE_SECTION_RELOCATIONS);
    for (size_t i = 0; i < desc->relocation_count; i++) {
        const struct jitscope_relocation *given = &desc->relocations[i];
        if ((uint64_t)given->offset + given->size > desc->code_size ||
            given->kind < JITSCOPE_RELOCATION_SYMBOL || given->kind > JITSCOPE_RELOCATION_DATA)
            return false;
        struct jitscope_stored_relocation row = {given->offset, given->size, given->kind,
                                                 string_offset(strings, given->name),
                                                 (uintptr_t)given->target};
        buffer_put(out, &row, sizeof row);
    }
    end_section(out, section);
    return true;
}

static int put_tables(struct buffer *out, const struct jitscope_code_desc *desc)
{
    struct strings strings;
    strings.last = NULL;
    buffer_init(&strings.text);
    buffer_put_byte(&strings.text, 0);
    bool valid = (!desc->line_count || put_lines(out, desc, &strings)) &&
                 (!desc->inlined_call_count || put_inlined_calls(out, desc, &strings)) &&
                 (!desc->relocation_count || put_relocations(out, desc, &strings));
    if (strings.last) {
        size_t section = begin_section(out, JITSCOPE_SECTION_STRINGS);
        buffer_put(out, strings.text.bytes, strings.text.size);
        end_section(out, section);
    }
    out->failed |= strings.text.failed;
    buffer_deinit(&strings.text);
    return valid ? 0 : -EINVAL;
}

/* Reads a description of any age: missing fields are zero, and unknown ones must be. */
static int read_desc(struct jitscope_code_desc *desc, const struct jitscope_code_desc *given)
{
    const size_t oldest = offsetof(struct jitscope_code_desc, eh_frame), implausible = 4096;
    if (!given || given->struct_size < oldest || given->struct_size % sizeof(size_t))
        return -EINVAL;
    if (given->struct_size > implausible)
        return -E2BIG;
    for (size_t i = sizeof *desc; i < given->struct_size; i++) {
        if (((const char *)given)[i])
            return -E2BIG;
    }
    if (given->struct_size >= sizeof *desc) {
        *desc = *given;
    } else {
        memset(desc, 0, sizeof *desc);
        memcpy(desc, given, given->struct_size);
    }
    return desc->flags & ~(uint64_t)JITSCOPE_FRAMELESS ? -E2BIG : 0;
}

static bool is_consistent(const struct jitscope_code_desc *desc)
{
    uintptr_t start = (uintptr_t)desc->code;
    return start && start + desc->code_size > start && !desc->eh_frame == !desc->eh_frame_size &&
           (desc->frame_steps || !desc->frame_step_count) && (desc->lines || !desc->line_count) &&
           (desc->inlined_calls || !desc->inlined_call_count) &&
           (desc->relocations || !desc->relocation_count);
}

int entry_build(struct buffer *out, const struct jitscope_code_desc *given)
{
    struct jitscope_code_desc desc;
    int result = read_desc(&desc, given);
    if (result || !is_consistent(&desc))
        return result ? result : -EINVAL;

    struct jitscope_entry entry = {
        .kind = JITSCOPE_ENTRY_LOAD, .address = (uintptr_t)desc.code, .code_size = desc.code_size};
    buffer_put(out, &entry, sizeof entry);
    put_text(out, JITSCOPE_SECTION_NAME, desc.name ? desc.name : "");
    result = put_unwind_rules(out, &desc);
    put_text(out, JITSCOPE_SECTION_TIER, desc.tier);
    put_text(out, JITSCOPE_SECTION_FILE, desc.file);
    if (result == 0)
        result = put_tables(out, &desc);

    entry.size = out->size;
    memcpy(out->bytes, &entry.size, sizeof entry.size);
    return out->failed ? -ENOMEM : result;
}
