/* Packs what a JIT says about a function into an entry. */
#include <stdlib.h>

#include "description.h"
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

static int put_unwind_rules(struct buffer *out, const struct jitscope_code_desc *desc,
                            struct refusal *why)
{
    int sources =
        !!desc->eh_frame + !!desc->frame_step_count + !!(desc->flags & JITSCOPE_FRAMELESS);
    if (sources != 1)
        return sources ? refuse(why, EINVAL,
                                "give only one of eh_frame, frame_steps and JITSCOPE_FRAMELESS")
                       : 0;
    size_t section = begin_section(out, JITSCOPE_SECTION_EH_FRAME);
    size_t eh_frame = out->size;
    int result = desc->eh_frame ? eh_frame_copy(out, desc) : eh_frame_from_steps(out, desc, why);
    if (result == -EBADMSG)
        refuse(why, EBADMSG,
               "eh_frame is malformed, or has no FDE that starts in the code; it must be relocated "
               "for where it lies");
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

static void put_lines(struct buffer *out, const struct jitscope_code_desc *desc,
                      struct strings *strings)
{
    size_t section = begin_section(out, JITSCOPE_SECTION_LINES);
    for (size_t i = 0; i < desc->line_count; i++) {
        const struct jitscope_line *line = &desc->lines[i];
        struct jitscope_stored_line row = {line->offset, line->line, line->inlined_call,
                                           string_offset(strings, line->file)};
        buffer_put(out, &row, sizeof row);
    }
    end_section(out, section);
}

static void put_inlined_calls(struct buffer *out, const struct jitscope_code_desc *desc,
                              struct strings *strings)
{
    size_t section = begin_section(out, JITSCOPE_SECTION_INLINED_CALLS);
    for (size_t i = 0; i < desc->inlined_call_count; i++) {
        const struct jitscope_inlined_call *call = &desc->inlined_calls[i];
        struct jitscope_stored_call row = {.caller = call->caller, .call_line = call->call_line};
        row.name = string_offset(strings, call->name);
        row.file = string_offset(strings, call->file);
        buffer_put(out, &row, sizeof row);
    }
    end_section(out, section);
}

static void put_relocations(struct buffer *out, const struct jitscope_code_desc *desc,
                            struct strings *strings)
{
    size_t section = begin_section(out, JITSCOPE_SECTION_RELOCATIONS);
    for (size_t i = 0; i < desc->relocation_count; i++) {
        const struct jitscope_relocation *given = &desc->relocations[i];
        struct jitscope_stored_relocation row = {given->offset, given->size, given->kind,
                                                 string_offset(strings, given->name),
                                                 (uintptr_t)given->target};
        buffer_put(out, &row, sizeof row);
    }
    end_section(out, section);
}

static void put_tables(struct buffer *out, const struct jitscope_code_desc *desc)
{
    struct strings strings;
    strings.last = NULL;
    buffer_init(&strings.text);
    buffer_put_byte(&strings.text, 0);
    if (desc->line_count)
        put_lines(out, desc, &strings);
    if (desc->inlined_call_count)
        put_inlined_calls(out, desc, &strings);
    if (desc->relocation_count)
        put_relocations(out, desc, &strings);
    if (strings.last) {
        size_t section = begin_section(out, JITSCOPE_SECTION_STRINGS);
        buffer_put(out, strings.text.bytes, strings.text.size);
        end_section(out, section);
    }
    out->failed |= strings.text.failed;
    buffer_deinit(&strings.text);
}

int entry_build(struct buffer *out, const struct jitscope_code_desc *given, struct refusal *why)
{
    struct jitscope_code_desc desc;
    int result = description_read(&desc, given, why);
    if (result)
        return result;

    struct jitscope_entry entry = {
        .kind = JITSCOPE_ENTRY_LOAD, .address = (uintptr_t)desc.code, .code_size = desc.code_size};
    buffer_put(out, &entry, sizeof entry);
    put_text(out, JITSCOPE_SECTION_NAME, desc.name ? desc.name : "");
    result = put_unwind_rules(out, &desc, why);
    put_text(out, JITSCOPE_SECTION_TIER, desc.tier);
    put_text(out, JITSCOPE_SECTION_FILE, desc.file);
    put_tables(out, &desc);

    entry.size = out->size;
    memcpy(out->bytes, &entry.size, sizeof entry.size);
    return out->failed ? refuse(why, ENOMEM, "memory ran out") : result;
}
