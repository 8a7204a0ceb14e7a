/*
 * The old segments stay where they are, and four follow them:
 *
 *     program headers, map | probe code, the copy | jump tables, unwind tables | lanes
 *
 * Debug sections are left out, since they describe code that no longer runs.
 */
#include "cover/instrument/output.h"

#include "base/error.h"
#include "cover/instrument/probe_layout.h"

extern const char probe_code[];
extern const size_t probe_code_size;

enum {
    NEW_SEGMENTS = 5, /* with the index of the unwind tables, which a static program may lack */
    CACHE_LINE = 64,
    LARGEST_HOLE = 64 << 20,
};

struct layout {
    const struct output_parts *parts;
    struct binary *binary;
    uint64_t kept;  /* how much of the old file */
    uint64_t shift; /* from a new byte's offset in the file to its address */
    uint64_t headers, map, code, copy, code_end, tables, state, end;
    GBytes *table_bytes;
    struct copy_unwind unwind;
    GByteArray *file;
};

static uint64_t align(uint64_t value, uint64_t boundary)
{
    return (value + boundary - 1) / boundary * boundary;
}

static uint64_t counters_size(const struct layout *layout)
{
    const struct map_values *values = &layout->parts->copy->plan->values;
    return values->counter_count * map_values_counter_size(values);
}

/* They are aligned as the program's own are. */
static uint64_t tables_start(const struct layout *layout)
{
    return layout->tables + layout->parts->copy->program->tables.start % CACHE_LINE;
}

static void lay_out(struct layout *layout)
{
    const struct binary *binary = layout->binary;
    const struct copy *copy = layout->parts->copy;
    uint64_t page = copy->program->prober->segment_alignment;
    FOR_EACH_IN (binary->segments, Elf64_Phdr, segment)
        if (segment->p_type == PT_LOAD)
            layout->kept = MAX(layout->kept, segment->p_offset + segment->p_filesz);
    /* Before Linux 5.18, program headers had to be at the same offset in memory as in the file. */
    const Elf64_Phdr *first = binary_segment(binary, PT_LOAD);
    uint64_t base = (first->p_vaddr - MIN(first->p_offset, first->p_vaddr)) / page * page;
    layout->headers = align(MAX(binary->end, base + layout->kept), page);
    bool is_hole_small = layout->headers - base - layout->kept <= LARGEST_HOLE;
    layout->shift = is_hole_small ? base : layout->headers - align(layout->kept, page);

    layout->map = layout->headers + (binary->segments->len + NEW_SEGMENTS) * sizeof(Elf64_Phdr);
    layout->code = align(layout->map + g_bytes_get_size(layout->parts->map), page);
    layout->copy = align(layout->code + probe_code_size, CACHE_LINE);
    layout->code_end = layout->copy + assembly_lay_out(copy->assembly, layout->copy);
    layout->tables = align(layout->code_end, page);
    layout->table_bytes = copy_make_tables(copy);
    layout->unwind.address =
        align(tables_start(layout) + g_bytes_get_size(layout->table_bytes), CACHE_LINE);
    copy_make_unwind(copy, &layout->unwind);
    layout->state = align(layout->unwind.address + layout->unwind.bytes->len, PROBE_STATE_SIZE);
    uint64_t rows = 1 + align(counters_size(layout), PROBE_LANE_SIZE) / PROBE_LANE_SIZE;
    layout->end = layout->state + PROBE_STATE_SIZE + rows * PROBE_ROW_SIZE;
}

/* Extends the file with zeros up to `offset`, then with the bytes. Returns the offset. */
static uint64_t put(GByteArray *file, uint64_t offset, const void *bytes, size_t size)
{
    size_t length = file->len;
    if (offset + size > length)
        memset(g_byte_array_set_size(file, offset + size)->data + length, 0,
               offset + size - length);
    if (bytes)
        memcpy(file->data + offset, bytes, size);
    return offset;
}

static bool put_code(struct layout *layout, GError **error)
{
    const struct copy *copy = layout->parts->copy;
    struct probe_header header;
    memcpy(&header, probe_code, sizeof header);
    header.lanes = layout->state + PROBE_STATE_SIZE - layout->code;
    header.map = layout->map - layout->code;
    header.map_size = g_bytes_get_size(layout->parts->map);
    header.counters_size = counters_size(layout);
    header.copy = layout->copy - layout->code;
    header.copy_end = layout->code_end - layout->code;
    header.identity = layout->parts->identity;
    put(layout->file, layout->code - layout->shift, probe_code, probe_code_size);
    put(layout->file, layout->code - layout->shift, &header, sizeof header);

    assembly_define(copy->assembly, copy->lanes, layout->code + header.lanes);
    assembly_define(copy->assembly, copy->probe_enter, layout->code + header.enter);
    assembly_define(copy->assembly, copy->probe_start, layout->code + header.start);
    assembly_define(copy->assembly, copy->tables, tables_start(layout));
    uint64_t offset =
        put(layout->file, layout->copy - layout->shift, NULL, layout->code_end - layout->copy);
    return assembly_emit(copy->assembly, layout->file->data + offset, NULL, error);
}

static Elf64_Phdr segment_over(const struct layout *layout, uint32_t type, uint32_t flags,
                               uint64_t start, uint64_t end)
{
    uint64_t alignment =
        type == PT_LOAD ? layout->parts->copy->program->prober->segment_alignment : 4;
    return (Elf64_Phdr){type,  flags,       start - layout->shift, start,
                        start, end - start, end - start,           alignment};
}

static void put_segments(struct layout *layout, Elf64_Ehdr *header)
{
    uint64_t unwind = layout->unwind.address, unwind_end = unwind + layout->unwind.bytes->len;
    Elf64_Phdr added[NEW_SEGMENTS] = {
        segment_over(layout, PT_LOAD, PF_R, layout->headers,
                     layout->map + g_bytes_get_size(layout->parts->map)),
        segment_over(layout, PT_LOAD, PF_R | PF_X, layout->code, layout->code_end),
        segment_over(layout, PT_LOAD, PF_R, layout->tables, unwind_end),
        segment_over(layout, PT_LOAD, PF_R | PF_W, layout->state, layout->end),
        segment_over(layout, PT_GNU_EH_FRAME, PF_R, unwind + layout->unwind.index, unwind_end),
    };
    added[3].p_offset = added[3].p_filesz = 0;
    g_autoptr(GArray) segments = g_array_new(false, false, sizeof(Elf64_Phdr));
    FOR_EACH_IN (layout->binary->segments, Elf64_Phdr, segment)
        if (segment->p_type != PT_GNU_EH_FRAME)
            g_array_append_vals(segments, segment, 1);
    g_array_append_vals(segments, added, NEW_SEGMENTS);
    size_t size = segments->len * sizeof(Elf64_Phdr);
    FOR_EACH_IN (segments, Elf64_Phdr, segment)
        if (segment->p_type == PT_PHDR)
            *segment = segment_over(layout, PT_PHDR, PF_R, layout->headers, layout->headers + size);
    header->e_phoff = put(layout->file, layout->headers - layout->shift, segments->data, size);
    header->e_phnum = segments->len;
}

struct sections {
    GArray *headers;
    GByteArray *names;
};

static void add_section(struct sections *sections, Elf64_Shdr header, const char *name,
                        const char *suffix)
{
    header.sh_name = *name ? output_add_string(sections->names, name, suffix) : 0;
    g_array_append_val(sections->headers, header);
}

static void add_loaded(const struct layout *layout, struct sections *sections, const char *name,
                       uint64_t flags, uint64_t start, uint64_t end)
{
    Elf64_Shdr header = {.sh_type = flags & SHF_WRITE ? SHT_NOBITS : SHT_PROGBITS,
                         .sh_flags = SHF_ALLOC | flags,
                         .sh_addr = start,
                         .sh_offset = flags & SHF_WRITE ? layout->file->len : start - layout->shift,
                         .sh_size = end - start,
                         .sh_addralign = 4};
    add_section(sections, header, name, "");
}

static Elf64_Shdr put_table(GByteArray *file, uint32_t type, const GByteArray *table)
{
    return (Elf64_Shdr){.sh_type = type,
                        .sh_offset = put(file, align(file->len, 8), table->data, table->len),
                        .sh_size = table->len,
                        .sh_addralign = type == SHT_SYMTAB ? 8 : 1};
}

static void add_symbols(const struct layout *layout, struct sections *sections, uint16_t code)
{
    AUTO_CLEAR(output_symbols) symbols;
    output_symbols_make(&symbols, layout->parts, code);
    Elf64_Shdr table = put_table(layout->file, SHT_SYMTAB, symbols.table);
    table.sh_link = sections->headers->len + 1;
    table.sh_info = symbols.local_count;
    table.sh_entsize = sizeof(Elf64_Sym);
    add_section(sections, table, ".symtab", "");
    add_section(sections, put_table(layout->file, SHT_STRTAB, symbols.strings), ".strtab", "");
}

/* Old sections keep their numbers, which symbols use. */
static void add_old_sections(const struct binary *binary, struct sections *sections)
{
    FOR_EACH_IN (binary->sections, Elf64_Shdr, section) {
        const char *name = binary_section_name(binary, section);
        Elf64_Shdr header = *section;
        if (header.sh_link < binary->sections->len &&
            !(g_array_index(binary->sections, Elf64_Shdr, header.sh_link).sh_flags & SHF_ALLOC))
            header.sh_link = 0;
        if (!(header.sh_flags & SHF_ALLOC))
            add_section(sections, (Elf64_Shdr){0}, "", "");
        else if (g_str_has_prefix(name, ".eh_frame"))
            add_section(sections, header, ".original", name);
        else
            add_section(sections, header, name, "");
    }
}

static void put_sections(struct layout *layout, Elf64_Ehdr *header)
{
    g_autoptr(GArray) headers = g_array_new(false, false, sizeof(Elf64_Shdr));
    g_autoptr(GByteArray) names = g_byte_array_new();
    struct sections sections = {headers, names};
    output_add_string(names, "", "");
    add_old_sections(layout->binary, &sections);
    uint64_t unwind = layout->unwind.address, frames = unwind + layout->unwind.frames;
    uint64_t index = unwind + layout->unwind.index;
    add_loaded(layout, &sections, BINARY_MAP_SECTION, 0, layout->map,
               layout->map + g_bytes_get_size(layout->parts->map));
    uint16_t code = headers->len;
    add_loaded(layout, &sections, ".jitscope.text", SHF_EXECINSTR, layout->code, layout->code_end);
    add_loaded(layout, &sections, ".jitscope.tables", 0, layout->tables, unwind);
    add_loaded(layout, &sections, ".jitscope.except_table", 0, unwind, frames);
    add_loaded(layout, &sections, ".eh_frame", 0, frames, index);
    add_loaded(layout, &sections, ".eh_frame_hdr", 0, index, unwind + layout->unwind.bytes->len);
    add_loaded(layout, &sections, ".jitscope.lanes", SHF_WRITE, layout->state, layout->end);
    add_symbols(layout, &sections, code);

    uint32_t own_name = output_add_string(names, ".shstrtab", "");
    Elf64_Shdr table = put_table(layout->file, SHT_STRTAB, names);
    table.sh_name = own_name;
    g_array_append_val(headers, table);
    header->e_shoff =
        put(layout->file, align(layout->file->len, 8), headers->data, headers->len * sizeof table);
    header->e_shnum = headers->len;
    header->e_shstrndx = headers->len - 1;
}

/* Tools must not take the original's debug file, or their cached copy of it, for this one's. */
static void change_build_id(const struct layout *layout)
{
    const Elf64_Shdr *section = binary_section(layout->binary, ".note.gnu.build-id");
    if (!section)
        return;
    struct cursor note = binary_content(layout->binary, section);
    cursor_bytes(&note, sizeof(Elf64_Nhdr) + sizeof "GNU");
    for (size_t i = 0; i < MIN(cursor_left(&note), sizeof(uint64_t)); i++)
        ((uint8_t *)note.next)[i] ^= layout->parts->identity.map >> 8 * i;
}

bool output_write(const struct output_parts *parts, FILE *stream, GError **error)
{
    struct binary *binary = parts->copy->program->binary;
    g_autoptr(GByteArray) file = g_byte_array_new();
    struct layout layout = {.parts = parts, .binary = binary, .file = file};
    lay_out(&layout);
    g_autoptr(GByteArray) unwind = layout.unwind.bytes;
    g_autoptr(GBytes) tables = layout.table_bytes;
    if (layout.end - binary->start > INT32_MAX)
        return error_set(error, "it needs more counters than its code can reach; choose functions "
                                "with --only");
    if (!copy_divert(parts->copy))
        return error_set(
            error, "it is too large for its functions to reach their copies; try 'jitscope cover'");
    change_build_id(&layout);
    put(file, 0, binary->bytes, layout.kept);
    put(file, layout.map - layout.shift, g_bytes_get_data(parts->map, NULL),
        g_bytes_get_size(parts->map));
    if (!put_code(&layout, error))
        return false;
    put(file, tables_start(&layout) - layout.shift, g_bytes_get_data(tables, NULL),
        g_bytes_get_size(tables));
    put(file, layout.unwind.address - layout.shift, unwind->data, unwind->len);

    Elf64_Ehdr header = binary->header;
    if (!binary_segment(binary, PT_INTERP) && binary_is_code(binary, header.e_entry))
        header.e_entry = assembly_address(parts->copy->assembly, parts->copy->start);
    put_segments(&layout, &header);
    put_sections(&layout, &header);
    put(file, 0, &header, sizeof header);
    fwrite(file->data, 1, file->len, stream);
    return true;
}
