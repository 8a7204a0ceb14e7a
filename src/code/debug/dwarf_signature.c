#include "code/debug/dwarf_signature.h"

#include <dwarf.h>
#include <glib.h>
#include <stdbool.h>

enum {
    MAX_LINKS = 16, /* in a chain of references between entries */
    MAX_PARAMETERS = 256,
};

static bool follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){0}), target);
}

/* As the demangler spells it. */
static const char *type_name(Dwarf_Die *type)
{
    static const char *const spellings[][2] = {
        {"short int", "short"},         {"short unsigned int", "unsigned short"},
        {"long int", "long"},           {"long unsigned int", "unsigned long"},
        {"long long int", "long long"}, {"long long unsigned int", "unsigned long long"},
    };
    const char *name = dwarf_diename(type) ?: "{unnamed type}";
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (g_str_equal(name, spellings[i][0]))
            return spellings[i][1];
    return name;
}

/* What an entry adds to the type that it refers to, or NULL if it is a type of its own. */
static const char *modifier(Dwarf_Die *type, bool is_outermost)
{
    switch (dwarf_tag(type)) {
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_const_type:
        return is_outermost ? "" : " const";
    case DW_TAG_volatile_type:
        return is_outermost ? "" : " volatile";
    case DW_TAG_typedef:
    case DW_TAG_restrict_type:
        return "";
    default:
        return NULL;
    }
}

static void append_type(GString *text, Dwarf_Die *parameter)
{
    size_t start = text->len;
    const char *name = "void";
    Dwarf_Die type = *parameter;
    for (int links = 0; links < MAX_LINKS && follow(&type, DW_AT_type, &type); links++) {
        const char *suffix = modifier(&type, text->len == start);
        if (!suffix) {
            name = type_name(&type);
            break;
        }
        g_string_insert(text, start, suffix);
    }
    g_string_insert(text, start, name);
}

/* A copy may lack the parameters that were optimised away. */
static Dwarf_Die origin_of(Dwarf_Die *function)
{
    Dwarf_Die origin = *function;
    for (int links = 0; links < MAX_LINKS && dwarf_hasattr(&origin, DW_AT_abstract_origin); links++)
        follow(&origin, DW_AT_abstract_origin, &origin);
    return origin;
}

static bool is_cplusplus(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

char *dwarf_signature(Dwarf_Die *function, const char *name)
{
    Dwarf_Die origin = origin_of(function), child;
    bool is_method = dwarf_hasattr_integrate(&origin, DW_AT_object_pointer);
    if (!name || !is_cplusplus(&origin) ||
        (!is_method && dwarf_hasattr_integrate(&origin, DW_AT_external)))
        return NULL;
    GString *text = g_string_append_c(g_string_new(name), '(');
    int count = 0;
    for (int end = dwarf_child(&origin, &child); !end && count < MAX_PARAMETERS;
         end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter ||
            dwarf_hasattr_integrate(&child, DW_AT_artificial))
            continue;
        g_string_append(text, count++ ? ", " : "");
        append_type(text, &child);
    }
    return g_string_free(g_string_append_c(text, ')'), false);
}

Dwarf_Die dwarf_declaration(Dwarf_Die *function)
{
    Dwarf_Die type = origin_of(function);
    if (dwarf_hasattr_integrate(function, DW_AT_decl_line) ||
        !follow(&type, DW_AT_object_pointer, &type))
        return *function;
    for (int links = 0; links < MAX_LINKS && follow(&type, DW_AT_type, &type); links++)
        if (!modifier(&type, false))
            return type;
    return *function;
}
