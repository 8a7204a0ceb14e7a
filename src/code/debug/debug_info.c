#include "code/debug/debug_info.h"

#include <dwarf.h>
#include <errno.h>

#include "base/containers/range_map.h"
#include "base/containers/search.h"
#include "base/files/user.h"
#include "code/debug/debug_file.h"
#include "code/debug/dwarf_signature.h"
#include "code/symbols.h"

enum {
    MAX_NESTING = 256
};

struct unit {
    Dwarf_Die die;
    Dwarf_Die entries;           /* `die`, or its other half in a .dwo file */
    struct range_map *functions; /* to Dwarf_Die; NULL until needed */
    GPtrArray *function_dies;
};

struct debug_info {
    Dwfl_Module *module;
    uid_t user; /* with whose rights libdw opens the files that the DWARF names */
    Dwarf *dwarf;
    Dwarf_Addr bias;
    GHashTable *units;             /* by offset; NULL until the DWARF is opened */
    struct range_map *unit_ranges; /* NULL until .debug_aranges fails us */
};

static void free_unit(void *pointer)
{
    struct unit *unit = pointer;
    range_map_destroy(unit->functions);
    g_clear_pointer(&unit->function_dies, g_ptr_array_unref);
    g_free(unit);
}

struct debug_info *debug_info_create(Dwfl_Module *module)
{
    struct debug_info info = {module, .user = debug_file_image(module)->user};
    return g_memdup2(&info, sizeof info);
}

struct debug_info *debug_info_create_from_dwarf(Dwarf *dwarf)
{
    return g_memdup2(&(struct debug_info){.dwarf = dwarf}, sizeof(struct debug_info));
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    range_map_destroy(info->unit_ranges);
    g_clear_pointer(&info->units, g_hash_table_unref);
    g_free(info);
}

static void map_ranges(struct range_map *map, Dwarf_Die *die, void *value)
{
    Dwarf_Addr base, start, end;
    /* Code that the linker threw away is left at address 0. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start != 0)
            range_map_insert(map, start, end, value);
}

static struct unit *unit_for_die(struct debug_info *info, Dwarf_Die *die)
{
    void *key = GSIZE_TO_POINTER(dwarf_dieoffset(die));
    struct unit *unit = g_hash_table_lookup(info->units, key);
    if (!unit) {
        unit = g_memdup2(&(struct unit){.die = *die}, sizeof *unit);
        g_hash_table_insert(info->units, key, unit);
    }
    return unit;
}

static struct unit *find_unit(struct debug_info *info, Dwarf_Addr address)
{
    Dwarf_Die die;
    if (dwarf_addrdie(info->dwarf, address, &die))
        return unit_for_die(info, &die);
    /* Clang writes no .debug_aranges. */
    if (!info->unit_ranges) {
        info->unit_ranges = range_map_create(NULL, NULL);
        for (Dwarf_CU *at = NULL;
             dwarf_get_units(info->dwarf, at, &at, NULL, NULL, &die, NULL) == 0;)
            map_ranges(info->unit_ranges, &die, unit_for_die(info, &die));
    }
    const struct range *range = range_map_find(info->unit_ranges, address);
    return range ? range->value : NULL;
}

static void index_functions(struct unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram &&
            (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges))) {
            Dwarf_Die *copy = g_memdup2(&die, sizeof die);
            g_ptr_array_add(unit->function_dies, copy);
            map_ranges(unit->functions, &die, copy);
        }
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
            tag == DW_TAG_enumeration_type || tag == DW_TAG_lexical_block)
            index_functions(unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static Dwarf_Die find_entries(const struct unit *unit, uid_t user)
{
    uint8_t type;
    struct user_rights own;
    Dwarf_Die other_half = {0};
    if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && user_enter(&own, user)) {
        dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &other_half, NULL, NULL, NULL);
        user_leave(&own);
    }
    return other_half.addr ? other_half : unit->die;
}

static Dwarf_Die *find_function(struct unit *unit, uid_t user, Dwarf_Addr address)
{
    if (!unit->functions) {
        unit->entries = find_entries(unit, user);
        unit->functions = range_map_create(NULL, NULL);
        unit->function_dies = g_ptr_array_new_with_free_func(g_free);
        index_functions(unit, &unit->entries, 0);
    }
    const struct range *range = range_map_find(unit->functions, address);
    return range ? range->value : NULL;
}

/* The code's own function, or one call that is inlined in it. */
struct scope {
    struct function_name function;
    uint32_t caller; /* a source */
};

struct describer {
    struct unit *unit;
    const char *folder;
    struct source_table *table;
    GPtrArray *owned;
    GHashTable *paths;          /* from libdw's strings to absolute ones */
    struct range_map *scopes;   /* to the innermost struct scope */
    struct id_table line_ids;   /* (file, line) to a small number */
    struct id_table source_ids; /* (scope, that number) to a source */
};

static const char *absolute_path(struct describer *describer, const char *path)
{
    if (!path || path[0] == '/' || !describer->folder || describer->folder[0] != '/')
        return path;
    char *absolute = g_hash_table_lookup(describer->paths, path);
    if (!absolute) {
        absolute = g_canonicalize_filename(path, describer->folder);
        g_hash_table_insert(describer->paths, (char *)path, absolute);
    }
    return absolute;
}

static uint32_t source_in(struct describer *describer, const struct scope *scope, const char *file,
                          uint32_t line)
{
    uint32_t *line_id = id_table_slot(&describer->line_ids, (uintptr_t)file, line);
    if (!*line_id)
        *line_id = describer->line_ids.count;
    uint32_t *id = id_table_slot(&describer->source_ids, (uintptr_t)scope, *line_id);
    if (!*id)
        *id = source_table_add(
            describer->table,
            (struct source){scope->function, absolute_path(describer, file), line, scope->caller});
    return *id;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    return dwarf_formstring(dwarf_attr_integrate(die, name, &(Dwarf_Attribute){0}));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr_integrate(die, name, &(Dwarf_Attribute){0}), &value);
    return value;
}

/* dwarf_decl_file() takes file 0, which DWARF 5 uses, for none. */
static const char *file_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

static struct function_name name_function(struct describer *describer, Dwarf_Die *die)
{
    const char *linkage_name = string_attribute(die, DW_AT_linkage_name);
    char *demangled = linkage_name ? symbol_demangle(linkage_name) : NULL;
    const char *name = demangled ? demangled : string_attribute(die, DW_AT_name);
    g_ptr_array_add(describer->owned, demangled);
    /* Julia marks the names of inlined functions so. */
    if (name && linkage_name && g_str_has_suffix(name, ";"))
        name = linkage_name;
    char *signature = linkage_name ? NULL : dwarf_signature(die, name);
    g_ptr_array_add(describer->owned, signature);
    Dwarf_Die declaration = dwarf_declaration(die);
    return (struct function_name){
        .name = name ? name : "[inlined]",
        .linkage_name = demangled ? linkage_name : signature,
        .file = absolute_path(describer, file_attribute(&declaration, DW_AT_decl_file)),
        .line = number_attribute(&declaration, DW_AT_decl_line),
    };
}

/* Inner calls are mapped after the outer ones, and so take their addresses from them. */
static void map_inlined_calls(struct describer *describer, Dwarf_Die *parent,
                              const struct scope *outer, int depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_tag(&die) == DW_TAG_lexical_block)
            map_inlined_calls(describer, &die, outer, depth + 1);
        if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
            continue;
        struct scope *scope = g_new(struct scope, 1);
        g_ptr_array_add(describer->owned, scope);
        scope->function = name_function(describer, &die);
        scope->caller = source_in(describer, outer, file_attribute(&die, DW_AT_call_file),
                                  number_attribute(&die, DW_AT_call_line));
        map_ranges(describer->scopes, &die, scope);
        map_inlined_calls(describer, &die, scope, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static Dwarf_Addr line_address(Dwarf_Lines *lines, size_t index)
{
    Dwarf_Addr address = UINT64_MAX;
    dwarf_lineaddr(dwarf_onesrcline(lines, index), &address);
    return address;
}

/* Goes through the code, from one change of line or scope to the next. */
static void mark_positions(struct describer *describer, const struct scope *own, Dwarf_Addr start,
                           Dwarf_Addr end)
{
    Dwarf_Lines *lines = NULL;
    size_t count = 0;
    if (dwarf_getsrclines(&describer->unit->die, &lines, &count) != 0)
        count = 0;
    for (Dwarf_Addr address = start; address < end;) {
        size_t passed = SEARCH_COUNT(count, i, line_address(lines, i) <= address);
        Dwarf_Line *row = passed ? dwarf_onesrcline(lines, passed - 1) : NULL;
        bool is_gap = true;
        int line = 0;
        if (row && dwarf_lineendsequence(row, &is_gap) == 0 && !is_gap)
            dwarf_lineno(row, &line);

        const struct range *range = range_map_next(describer->scopes, address);
        bool is_inlined = range && range->start <= address;
        uint32_t source = source_in(describer, is_inlined ? range->value : own,
                                    is_gap ? NULL : dwarf_linesrc(row, NULL, NULL), line);
        source_table_mark(describer->table, address - start, source);

        Dwarf_Addr next_scope = !range ? end : is_inlined ? range->end : range->start;
        Dwarf_Addr next_line = passed < count ? line_address(lines, passed) : end;
        address = MAX(address + 1, MIN(next_scope, next_line));
    }
}

static struct unit *open_and_find_unit(struct debug_info *info, uint64_t address)
{
    if (!info->units) {
        info->units = g_hash_table_new_full(NULL, NULL, NULL, free_unit);
        if (info->module)
            info->dwarf = debug_file_dwarf(info->module, &info->bias);
    }
    struct unit *unit = info->dwarf ? find_unit(info, address - info->bias) : NULL;
    errno = 0;
    if (unit && info->module && dwarf_hasattr(&unit->die, DW_AT_stmt_list) &&
        dwarf_getsrclines(&unit->die, &(Dwarf_Lines *){0}, &(size_t){0}) != 0)
        debug_file_image(info->module)->lacks_memory |= errno == ENOMEM;
    return unit;
}

void debug_info_describe(struct debug_info *info, struct code *code)
{
    struct unit *unit = info ? open_and_find_unit(info, code->address) : NULL;
    if (!unit || code->size > CODE_MAX_BYTES)
        return;
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    AUTO(range_map) scopes = range_map_create(NULL, NULL);
    struct describer describer = {
        .unit = unit,
        .folder = string_attribute(&unit->die, DW_AT_comp_dir),
        .table = source_table_create(),
        .owned = owned,
        .paths = paths,
        .scopes = scopes,
    };

    Dwarf_Addr start = code->address - info->bias;
    const struct scope own = {0};
    Dwarf_Die *die = find_function(unit, info->user, start);
    uint8_t type;
    if (!die && info->module &&
        dwarf_cu_info(unit->entries.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0)
        debug_file_image(info->module)->lacks_split_dwarf |= type == DW_UT_skeleton;
    if (die) {
        struct function_name declared = name_function(&describer, die);
        declared.name = code->function.name;
        declared.linkage_name = code->function.linkage_name;
        code_set_function(code, declared);
        map_inlined_calls(&describer, die, &own, 0);
    }
    mark_positions(&describer, &own, start, start + code->size);
    code->sources = describer.table;
    id_table_clear(&describer.line_ids);
    id_table_clear(&describer.source_ids);
}
