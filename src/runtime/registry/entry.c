#include "runtime/registry/entry.h"

#include <jitscope/jit.h>

enum {
    SECTION_KINDS = JITSCOPE_SECTION_CODE + 1
};

/* By kind. One that is absent is empty. */
struct sections {
    struct cursor of[SECTION_KINDS];
};

bool registry_entry_read(struct cursor *bytes, struct registry_entry *entry)
{
    if (!cursor_copy(bytes, &entry->header, sizeof entry->header) ||
        entry->header.size < sizeof entry->header)
        return false;
    entry->sections = cursor_slice(bytes, entry->header.size - sizeof entry->header);
    return !bytes->failed;
}

static bool split_sections(struct cursor bytes, struct sections *sections)
{
    for (size_t kind = 0; kind < SECTION_KINDS; kind++)
        sections->of[kind] = cursor_over(NULL, 0);
    while (cursor_left(&bytes)) {
        uint32_t kind = cursor_u32(&bytes), size = cursor_u32(&bytes);
        struct cursor content = cursor_slice(&bytes, size);
        cursor_bytes(&bytes, -size % 8);
        if (kind < SECTION_KINDS)
            sections->of[kind] = content;
    }
    return !bytes.failed;
}

/* NULL if it is empty or not there. */
static const char *text_at(struct cursor section, uint32_t offset)
{
    cursor_bytes(&section, offset);
    const char *text = cursor_string(&section);
    return *text ? text : NULL;
}

static bool read_call(const struct sections *sections, uint32_t number,
                      struct jitscope_stored_call *call)
{
    struct cursor table = sections->of[JITSCOPE_SECTION_INLINED_CALLS];
    return number && cursor_bytes(&table, (number - 1) * sizeof *call) &&
           cursor_copy(&table, call, sizeof *call);
}

/* A line of the function itself, or of an inlined callee. Source n is where call n was made. */
static struct source source_in(const struct code *code, const struct sections *sections,
                               uint32_t call_number, uint32_t line)
{
    struct cursor strings = sections->of[JITSCOPE_SECTION_STRINGS];
    struct jitscope_stored_call call;
    if (!read_call(sections, call_number, &call))
        return (struct source){.file = code->function.file, .line = line};
    struct function_name callee = {.name = text_at(strings, call.name) ?: "[inlined]",
                                   .file = text_at(strings, call.file)};
    return (struct source){callee, callee.file ?: code->function.file, line, call_number};
}

static void read_sources(struct code *code, const struct sections *sections)
{
    struct cursor lines = sections->of[JITSCOPE_SECTION_LINES];
    if (!cursor_left(&lines))
        return;
    code->sources = source_table_create();
    struct jitscope_stored_call call;
    for (uint32_t number = 1; read_call(sections, number, &call); number++)
        source_table_add(code->sources, source_in(code, sections, call.caller, call.call_line));

    struct jitscope_stored_line line;
    while (cursor_copy(&lines, &line, sizeof line)) {
        struct source source = source_in(code, sections, line.inlined_call, line.line);
        source.file = text_at(sections->of[JITSCOPE_SECTION_STRINGS], line.file) ?: source.file;
        source_table_mark(code->sources, line.offset, source_table_add(code->sources, source));
    }
}

static void read_notes(struct code *code, const struct sections *sections)
{
    struct cursor table = sections->of[JITSCOPE_SECTION_RELOCATIONS];
    struct jitscope_stored_relocation row;
    while (cursor_copy(&table, &row, sizeof row)) {
        const char *name = text_at(sections->of[JITSCOPE_SECTION_STRINGS], row.name);
        if ((uint64_t)row.offset + row.size > code->size)
            continue;
        if (row.kind == JITSCOPE_RELOCATION_DATA) {
            code_add_note(code, NOTE_DATA, row.offset, row.size, name ?: "data");
        } else if (row.kind == JITSCOPE_RELOCATION_PINNED) {
            g_autofree char *text = g_strconcat("pinned", name ? ": " : NULL, name, NULL);
            code_add_note(code, NOTE_COMMENT, row.offset, row.size, text);
        } else if (name) {
            code_add_note(code, NOTE_COMMENT, row.offset, row.size, name);
        }
    }
}

static void fetch_details(struct code *code)
{
    struct sections sections;
    split_sections(cursor_over(code->origin.data, g_rc_box_get_size(code->origin.data)), &sections);
    const struct cursor *rules = &sections.of[JITSCOPE_SECTION_EH_FRAME];
    const struct cursor *bytes = &sections.of[JITSCOPE_SECTION_CODE];
    code->cfi = cfi_from_eh_frame(rules->next, cursor_left(rules), 0, arch_host());
    if (cursor_left(bytes) == code->size)
        code->bytes = g_bytes_new(bytes->next, code->size);
    read_sources(code, &sections);
    read_notes(code, &sections);
}

struct code *registry_entry_code(const struct registry_entry *load)
{
    const struct jitscope_entry *header = &load->header;
    struct sections sections;
    if (!split_sections(load->sections, &sections) ||
        !cursor_left(&sections.of[JITSCOPE_SECTION_NAME]) || !header->address ||
        header->address + header->code_size <= header->address)
        return NULL;

    struct code *code = code_create(CODE_JIT, header->address, header->code_size);
    code->module = "libjitscope";
    code->authority = CODE_FROM_REGISTRY;
    code->load_time = header->time;
    code->is_punctual = true;
    code_set_tier(code, text_at(sections.of[JITSCOPE_SECTION_TIER], 0));
    struct jitscope_stored_line first = {0};
    cursor_copy(&sections.of[JITSCOPE_SECTION_LINES], &first, sizeof first);
    code_set_function(code,
                      (struct function_name){
                          .name = text_at(sections.of[JITSCOPE_SECTION_NAME], 0) ?: "[unnamed]",
                          .file = text_at(sections.of[JITSCOPE_SECTION_FILE], 0),
                          .line = first.inlined_call || first.file ? 0 : first.line,
                      });
    void *copy = g_rc_box_dup(cursor_left(&load->sections), (void *)load->sections.next);
    code->origin = (struct code_origin){fetch_details, g_rc_box_release, copy};
    return code;
}

bool registry_entry_pin(const struct code *code, struct pins *pins)
{
    if (code->origin.fetch != fetch_details)
        return false;
    struct sections sections;
    split_sections(cursor_over(code->origin.data, g_rc_box_get_size(code->origin.data)), &sections);
    pins->keeps_callee_saved = true;
    struct jitscope_stored_relocation row;
    while (cursor_copy(&sections.of[JITSCOPE_SECTION_RELOCATIONS], &row, sizeof row)) {
        const char *name = text_at(sections.of[JITSCOPE_SECTION_STRINGS], row.name);
        if (row.kind == JITSCOPE_RELOCATION_PINNED)
            pins_add(pins, PIN_CHANGING, code->address + row.offset, MAX(row.size, 1),
                     name ?: "the JIT depends on it");
        else if (row.kind == JITSCOPE_RELOCATION_SYMBOL)
            pins_add(pins, PIN_SYMBOL, code->address + row.offset, row.size, name ?: "");
    }
    return true;
}
