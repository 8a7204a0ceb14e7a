/* With a label before each line, the object's symbols tell which line made which bytes. */
#include "patch/file/assembled.h"

#include <string.h>

#include "base/containers/search.h"
#include "base/error.h"
#include "code/code.h"
#include "code/elf/parts.h"
#include "patch/file/assembler.h"

#define LINE_MARK ".Ljitscope_line_"
#define NO_OFFSET UINT32_MAX

struct reader {
    struct assembled *program;
    const char *name;
    char **lines;
    uint32_t line_count;
    uint32_t *offsets; /* by line, from 1, and one more for the end */
    Elf *elf;
    Elf_Data *symbols;
    size_t text_section, symbol_names;
};

static void reader_clear(struct reader *reader)
{
    g_strfreev(reader->lines);
    g_free(reader->offsets);
    elf_end(reader->elf);
}

static bool starts_with_any(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (g_ascii_strncasecmp(text, *words, strlen(*words)) == 0)
            return true;
    return false;
}

static size_t label_length(const char *text)
{
    size_t length = 0;
    while (g_ascii_isalnum(text[length]) || (text[length] && strchr("._$", text[length])))
        length++;
    return length && text[length] == ':' ? length : 0;
}

/* Lines that are repeated can have no label, so their bytes count towards the line before. */
static char *mark_lines(const struct reader *reader)
{
    static const char *const openers[] = {".macro", ".rept", ".irp", NULL};
    static const char *const closers[] = {".endm", ".endr", NULL};
    GString *text = g_string_new(NULL);
    unsigned depth = 0;
    for (uint32_t i = 0; i < reader->line_count; i++) {
        const char *line = g_strstrip(reader->lines[i]);
        if (depth == 0 && *line && *line != '#' && !g_str_has_prefix(line, ".macro"))
            g_string_append_printf(text, LINE_MARK "%u: ", i + 1);
        if (*line != '#')
            g_string_append(text, line);
        g_string_append_c(text, '\n');
        depth += starts_with_any(line, openers);
        depth -= depth && starts_with_any(line, closers);
    }
    g_string_append_printf(text, LINE_MARK "%u:\n", reader->line_count + 1);
    return g_string_free(text, false);
}

static bool read_marks(struct reader *reader, GError **error)
{
    GElf_Sym symbol;
    uint64_t stray = UINT64_MAX;
    for (int i = 1; gelf_getsym(reader->symbols, i, &symbol); i++) {
        const char *name = elf_strptr(reader->elf, reader->symbol_names, symbol.st_name);
        if (!name || !g_str_has_prefix(name, LINE_MARK))
            continue;
        uint64_t line = g_ascii_strtoull(name + strlen(LINE_MARK), NULL, 10);
        if (symbol.st_shndx != reader->text_section)
            stray = MIN(stray, line - 1);
        else if (line <= reader->line_count + 1 && symbol.st_value <= reader->program->bytes->len)
            reader->offsets[line] = symbol.st_value;
    }
    if (stray != UINT64_MAX || reader->offsets[reader->line_count + 1] == NO_OFFSET)
        return error_set(error,
                         "%s:%u: an edit has no section but .text; put data after the last "
                         "instruction",
                         reader->name, (uint32_t)MIN(stray, reader->line_count));
    return true;
}

static uint32_t line_at(const struct reader *reader, uint64_t offset)
{
    uint32_t found = 0;
    for (uint32_t line = 1; line <= reader->line_count; line++)
        found = reader->offsets[line] <= offset ? line : found;
    return found;
}

static int compare_links(const void *a, const void *b)
{
    const struct link *left = a, *right = b;
    return COMPARE(left->offset, right->offset);
}

static bool read_links(const struct reader *reader, GError **error)
{
    struct assembled *program = reader->program;
    Elf_Data *data = elf_getdata(elf_section_named(reader->elf, ".rela.text", NULL), NULL);
    GElf_Rela entry;
    for (int i = 0; gelf_getrela(data, i, &entry); i++) {
        struct link link = {entry.r_offset,
                            link_field_of(arch_editing(program->arch), GELF_R_TYPE(entry.r_info)),
                            .addend = entry.r_addend};
        GElf_Sym symbol = {0};
        gelf_getsym(reader->symbols, GELF_R_SYM(entry.r_info), &symbol);
        if (!link.field || entry.r_offset + link.field->size > program->bytes->len)
            return error_set(error, "%s:%u: a symbol cannot be used in that way; name it plainly",
                             reader->name, line_at(reader, entry.r_offset));
        const char *name = elf_strptr(reader->elf, reader->symbol_names, symbol.st_name);
        if (symbol.st_shndx == reader->text_section || symbol.st_shndx == SHN_ABS)
            link.addend += symbol.st_value;
        if (symbol.st_shndx != reader->text_section)
            link.symbol = g_string_chunk_insert_const(
                program->strings, name && symbol.st_shndx != SHN_ABS ? name : "");
        g_array_append_val(program->links, link);
    }
    g_array_sort(program->links, compare_links);
    return true;
}

/* The instruction must have been decoded, unless it is data. */
static void add_statement(struct assembled *program, struct statement statement)
{
    statement.first_link =
        SEARCH_COUNT(program->links->len, i, assembled_link(program, i)->offset < statement.offset);
    const struct instruction_operand *operand =
        instruction_relative_operand(&statement.instruction);
    statement.refers_inside = operand;
    statement.referent = operand ? operand->value : 0;
    for (size_t i = statement.first_link; i < program->links->len; i++, statement.link_count++) {
        const struct link *link = assembled_link(program, i);
        if (link->offset + link->field->size > statement.offset + statement.size)
            break;
        if (!link->symbol)
            statement.referent = link->addend;
        if (!link->symbol || link->field->base != LINK_ABSOLUTE)
            statement.refers_inside = !link->symbol;
    }
    g_array_append_val(program->statements, statement);
}

static bool fills_exactly(const struct assembled *program, uint32_t start, uint32_t end)
{
    struct instruction instruction;
    for (; start < end; start += instruction.length)
        if (!program->arch->instruction_set->decode(program->bytes->data + start, end - start,
                                                    start, &instruction))
            return false;
    return true;
}

/* Takes the labels off a line, and adds those that `dump` made. */
static char *read_labels(struct assembled *program, char *text, struct statement label)
{
    for (size_t length; (length = label_length(text)); text = g_strchug(text + length + 1)) {
        text[length] = '\0';
        label.text = g_string_chunk_insert(program->strings, text);
        if (g_str_has_prefix(text, ".L") && strspn(text + 2, "0123456789abcdef") == length - 2)
            add_statement(program, label);
    }
    return text;
}

static bool read_alignment(const struct assembled *program, struct statement *statement)
{
    const char *pattern = "^\\.(p2align|balign|align)\\s+(\\w+)(?:\\s*,\\s*,\\s*(\\w+))?$";
    if (*statement->text != '.' || !strstr(statement->text, "align"))
        return false;
    g_auto(GStrv) parts = g_regex_split_simple(pattern, statement->text, 0, 0);
    if (g_strv_length(parts) < 3)
        return false;
    bool is_power =
        *parts[1] == 'p' || (*parts[1] == 'a' && program->arch->instruction_set->alignment > 1);
    uint64_t number = g_ascii_strtoull(parts[2], NULL, 0);
    statement->boundary = is_power ? 1U << MIN(number, 31) : number;
    statement->most_padding = g_ascii_strtoull(parts[3] ?: "", NULL, 0) ?: statement->boundary;
    return statement->boundary > 0;
}

static void read_line(const struct reader *reader, uint32_t line, uint32_t end)
{
    static const char *const code_directives[] = {".byte",    ".inst",  ".nop",    ".rept", ".irp",
                                                  ".p2align", ".align", ".balign", NULL};
    struct assembled *program = reader->program;
    const struct instruction_set *set = program->arch->instruction_set;
    struct statement statement = {STATEMENT_LABEL, reader->offsets[line], .line = line};
    char *text = reader->lines[line - 1], *comment = strstr(text, set->comment);
    if (comment)
        *comment = '\0';
    text = read_labels(program, g_strchomp(text), statement);
    statement.text = g_string_chunk_insert(program->strings, text);
    if (statement.offset % set->alignment == 0 && read_alignment(program, &statement)) {
        statement.kind = STATEMENT_INSTRUCTION;
        statement.size = end - statement.offset;
        add_statement(program, statement);
        return;
    }
    bool is_code = (*text != '.' || starts_with_any(text, code_directives)) &&
                   statement.offset % set->alignment == 0 &&
                   fills_exactly(program, statement.offset, end);
    statement.kind = is_code ? STATEMENT_INSTRUCTION : STATEMENT_DATA;
    for (; statement.offset < end; statement.offset += statement.size) {
        statement.size = end - statement.offset;
        if (is_code && set->decode(assembled_bytes(program, &statement), statement.size,
                                   statement.offset, &statement.instruction))
            statement.size = statement.instruction.length;
        add_statement(program, statement);
    }
}

static bool read_statements(const struct reader *reader, GError **error)
{
    struct assembled *program = reader->program;
    uint32_t reached = 0;
    for (uint32_t line = 1, next; line <= reader->line_count; line = next) {
        for (next = line + 1; reader->offsets[next] == NO_OFFSET;)
            next++;
        if (reader->offsets[line] == NO_OFFSET)
            continue;
        if (reader->offsets[line] != reached || reader->offsets[next] < reached)
            return error_set(error, "%s:%u: an edit must keep its lines in order, in one section",
                             reader->name, line);
        read_line(reader, line, reached = reader->offsets[next]);
    }
    g_byte_array_set_size(program->bytes, reached);
    add_statement(program, (struct statement){STATEMENT_LABEL, reached, .text = "",
                                              .line = reader->line_count});
    return true;
}

static bool read_object(struct reader *reader, GBytes *object, GError **error)
{
    elf_version(EV_CURRENT);
    reader->elf = elf_memory((char *)g_bytes_get_data(object, NULL), g_bytes_get_size(object));
    GElf_Shdr table = {0};
    Elf_Scn *text = elf_section_named(reader->elf, ".text", NULL);
    Elf_Data *bytes = elf_getdata(text, NULL);
    reader->symbols = elf_getdata(elf_section_named(reader->elf, ".symtab", &table), NULL);
    reader->symbol_names = table.sh_link;
    reader->text_section = elf_ndxscn(text);
    if (bytes && bytes->d_size > CODE_MAX_BYTES)
        return error_set(error, "%s: it makes more than %d MiB of code", reader->name,
                         CODE_MAX_BYTES >> 20);
    if (bytes && bytes->d_buf)
        g_byte_array_append(reader->program->bytes, bytes->d_buf, bytes->d_size);
    return read_marks(reader, error) && read_links(reader, error) && read_statements(reader, error);
}

struct assembled *assembled_create(const struct arch *arch, const char *text, const char *name,
                                   GError **error)
{
    AUTO(assembled) program = g_new(struct assembled, 1);
    *program = (struct assembled){
        .arch = arch,
        .bytes = g_byte_array_sized_new(1),
        .statements = g_array_new(false, false, sizeof(struct statement)),
        .links = g_array_new(false, false, sizeof(struct link)),
        .strings = g_string_chunk_new(1 << 12),
    };
    AUTO_CLEAR(reader) reader = {program, name ?: "the dump", .lines = g_strsplit(text, "\n", 0)};
    reader.line_count = g_strv_length(reader.lines);
    reader.offsets = g_new(uint32_t, reader.line_count + 2);
    memset(reader.offsets, 0xff, (reader.line_count + 2) * sizeof *reader.offsets);
    g_autofree char *marked = mark_lines(&reader);
    g_autoptr(GBytes) object = assembler_run(arch, marked, name, error);
    bool is_read = object && read_object(&reader, object, error);
    g_clear_pointer(&reader.elf, elf_end);
    return is_read ? g_steal_pointer(&program) : NULL;
}

void assembled_destroy(struct assembled *program)
{
    g_byte_array_unref(program->bytes);
    g_array_unref(program->statements);
    g_array_unref(program->links);
    g_string_chunk_free(program->strings);
    g_free(program);
}

uint32_t assembled_statement_at(const struct assembled *program, uint64_t offset)
{
    size_t count = SEARCH_COUNT(program->statements->len, i,
                                assembled_statement(program, i)->offset <= offset);
    return MAX(count, 1) - 1;
}
