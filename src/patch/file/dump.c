#include "patch/file/dump.h"

#include <inttypes.h>

#include "base/error.h"
#include "patch/file/encodings.h"
#include "patch/file/file.h"
#include "patch/file/spelling.h"
#include "patch/plan/frame.h"

enum {
    COMMENT_COLUMN = 52
};

struct writer {
    struct operand_names *names;
    const struct profile *profile;
    const struct profile_code *code;
    const char *sign;                /* that starts a comment */
    const char **reasons, **entries; /* by item */
    GString *text;
    uint32_t source;
};

static void writer_clear(struct writer *writer)
{
    g_free(writer->reasons);
    g_free(writer->entries);
}

static void find_reasons(struct writer *writer)
{
    const struct disasm *disasm = writer->names->disasm;
    const struct pins *pins = writer->names->pins;
    writer->reasons = g_new0(const char *, disasm->items->len);
    writer->entries = g_new0(const char *, disasm->items->len);
    for (size_t i = 0; i < pins->list->len; i++) {
        const struct pin *pin = pins_get(pins, i);
        uint32_t item = disasm_item_at(disasm, disasm->address + pin->offset);
        if (pin->kind == PIN_ENTRY)
            writer->entries[item] = writer->entries[item] ?: pin->reason;
        for (; pin_holds_bytes(pin) && item < disasm->items->len &&
               disasm_item(disasm, item)->offset < pin->offset + pin->size;
             item++)
            writer->reasons[item] = pin->role ? pin->reason : writer->reasons[item] ?: pin->reason;
    }
    for (uint32_t i = 0; i < disasm->items->len; i++) {
        const struct disasm_item *item = disasm_item(disasm, i);
        if (!writer->reasons[i] && frame_depends_on(pins, disasm->bytes + item->offset, item->size))
            writer->reasons[i] = FRAME_REASON;
    }
}

static void append_header(const struct writer *writer, bool is_live)
{
    const struct profile_function *function =
        profile_function(writer->profile, writer->code->function);
    const struct pins *pins = writer->names->pins;
    const char *path = profile_module(writer->profile, writer->code->module)->path;
    patch_file_append_header(writer->text,
                             &(struct patch_identity){function->name, function->linkage_name,
                                                      basename(path), writer->code->tier,
                                                      pins->arch->name});
    g_string_append(
        writer->text,
        "#\n# Edit the instructions, then run: jitscope patch FILE (-p PID | -- COMMAND)\n"
        "# What is marked as pinned must stay as it is, and in its order.\n"
        "# Hints in braces and the word 'exact' only keep an encoding: you may leave them out.\n");
    if (!is_live)
        g_string_append(writer->text,
                        "# A recording knows only some pins; patch checks them all.\n");
    if (pins->refusal)
        g_string_append_printf(writer->text, "# This code cannot be edited: %s.\n", pins->refusal);
    const GArray *symbols = writer->names->symbols;
    g_string_append_printf(writer->text, "#\n# It lay at 0x%" PRIx64 ".%s\n", writer->code->address,
                           symbols->len ? " These names are bound anew in each run:" : "");
    for (size_t i = 0; i < symbols->len; i++) {
        const struct operand_symbol *symbol = &g_array_index(symbols, struct operand_symbol, i);
        g_string_append_printf(writer->text, "#   %s = 0x%" PRIx64 "\n", symbol->name,
                               symbol->value);
    }
    g_string_append_printf(writer->text, "\n    %s\n", arch_editing(pins->arch)->preamble);
}

static void append_source(struct writer *writer, uint32_t id)
{
    if (!id || id == writer->source)
        return;
    writer->source = id;
    const struct profile_source *source = profile_source(writer->profile, id);
    g_string_append_printf(writer->text, "    %s %s:%u", writer->sign, basename(source->file),
                           source->line);
    if (source->caller)
        g_string_append_printf(writer->text, ", in %s",
                               profile_function(writer->profile, source->function)->name);
    g_string_append_c(writer->text, '\n');
}

/* Ends the line that starts at `start` with the remarks that are not NULL or empty. */
static void end_line(const struct writer *writer, size_t start, const char *const *remarks,
                     size_t count)
{
    GString *text = writer->text;
    bool is_first = true;
    for (size_t i = 0; i < count; i++) {
        if (!remarks[i] || !*remarks[i])
            continue;
        if (is_first)
            g_string_append_printf(text, "%*s%s ",
                                   MAX(COMMENT_COLUMN - (int)(text->len - start), 1), "",
                                   writer->sign);
        g_string_append_printf(text, "%s%s", is_first ? "" : "; ", remarks[i]);
        is_first = false;
    }
    g_string_append_c(text, '\n');
}

static void append_item(struct writer *writer, uint32_t index, const char *spelled)
{
    const struct listing *listing = writer->names->listing;
    const struct disasm_item *item = disasm_item(writer->names->disasm, index);
    const struct listing_line *line = operand_line_at(listing, item->offset);
    bool is_listed = line->offset == item->offset;
    size_t start = writer->text->len;
    if (writer->names->is_labelled[index]) {
        g_string_append_printf(writer->text, ".L%x:", item->offset);
        g_autofree char *entry = g_strconcat("pinned: ", writer->entries[index], NULL);
        end_line(writer, start, (const char *[]){entry}, writer->entries[index] != NULL);
    }
    append_source(writer, line->source);

    start = writer->text->len;
    g_string_append_printf(writer->text, "    %s", spelled);
    const char *reason = writer->reasons[index];
    g_autofree char *pin = reason ? g_strconcat("pinned: ", reason, NULL) : NULL;
    g_autofree char *share =
        is_listed && line->samples
            ? g_strdup_printf("%.1f%%", 100.0 * line->samples / listing->samples)
            : NULL;
    bool is_raw = is_listed && item->kind == DISASM_INSTRUCTION && *spelled == '.';
    bool adds_something = is_listed && (!pin || !strstr(pin, line->comment));
    const char *remarks[] = {share, is_raw ? line->text : NULL, pin,
                             adds_something ? line->comment : NULL};
    end_line(writer, start, remarks, G_N_ELEMENTS(remarks));
}

/* Replaces the texts that are numbers, and returns the macros that they then need. */
static char *make_readable(GPtrArray *texts, const GPtrArray *readings)
{
    AUTO(encodings) encodings = encodings_create();
    for (uint32_t i = 0; i < texts->len; i++) {
        g_autofree char *raw = readings->pdata[i] ? texts->pdata[i] : NULL;
        if (raw)
            texts->pdata[i] = encodings_add(encodings, readings->pdata[i], raw);
    }
    GString *macros = g_string_new(NULL);
    encodings_append_macros(encodings, macros);
    return g_string_free(macros, false);
}

static bool check_macros(const struct arch *arch, const char *file, const char *original,
                         GError **error)
{
    AUTO(assembled) made = assembled_create(arch, file, "the dump", error);
    AUTO(assembled) meant = made ? assembled_create(arch, original, "the dump", error) : NULL;
    return meant && ((made->bytes->len == meant->bytes->len &&
                      memcmp(made->bytes->data, meant->bytes->data, made->bytes->len) == 0) ||
                     error_set(error, "GNU as gives other bytes for the lines that say 'exact'"));
}

static char *write_file(const struct dump_request *request, const struct pins *pins, GError **error)
{
    const struct profile *profile = listing_index_profile(request->index);
    AUTO(listing) listing = listing_create(request->index, request->code);
    if (listing->missing) {
        error_set(error, "%s", listing->missing);
        return NULL;
    }
    AUTO(disasm) disasm = pins_disassemble(pins);
    AUTO_CLEAR(operand_names)
    names = {disasm, pins, listing, request->index, .target = request->target};
    operand_names_init(&names);
    g_autoptr(GPtrArray) readings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) texts = spelling_find(pins->arch, &names, readings, error);
    if (!texts)
        return NULL;
    AUTO_CLEAR(writer)
    writer = {&names, profile, profile_code(profile, request->code), disasm->set->comment,
              .text = g_string_new(NULL)};
    find_reasons(&writer);
    append_header(&writer, request->pins);
    g_autofree char *in_numbers = spelling_join(pins->arch, &names, texts);
    g_autofree char *macros = make_readable(texts, readings);
    g_string_append(writer.text, macros);
    for (uint32_t i = 0; i < texts->len; i++)
        append_item(&writer, i, texts->pdata[i]);
    g_autofree char *joined = spelling_join(pins->arch, &names, texts);
    g_autofree char *original = g_strconcat(macros, joined, NULL);
    patch_file_append_trailer(writer.text, original);
    g_autofree char *file = g_string_free(writer.text, false);
    return !*macros || check_macros(pins->arch, file, in_numbers, error) ? g_steal_pointer(&file)
                                                                         : NULL;
}

static struct pins *pins_of_recorded(const struct arch *arch, const struct profile_code *row)
{
    AUTO(code) code = code_create(row->kind, row->address, row->size);
    for (size_t i = 0; row->notes && i < row->notes->len; i++) {
        const struct profile_note *note = &g_array_index(row->notes, struct profile_note, i);
        code_add_note(code, note->kind, note->offset, note->size, note->text);
    }
    return pins_find(NULL, arch, code, row->bytes);
}

char *dump_text(const struct dump_request *request, GError **error)
{
    const struct profile *profile = listing_index_profile(request->index);
    const struct arch *arch = arch_named(profile->info.architecture);
    if (!arch_editing(arch)) {
        error_set(error, "code for '%s' cannot be edited", profile->info.architecture);
        return NULL;
    }
    AUTO(pins)
    recorded = request->pins ? NULL : pins_of_recorded(arch, profile_code(profile, request->code));
    return write_file(request, request->pins ?: recorded, error);
}
