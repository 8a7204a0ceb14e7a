#include "runtime/hotspot/vm/layout.h"

enum need {
    NEEDED,
    EMBEDDED,
    DETACHED,
    MUTABLE,
    OPTIONAL
};

static const struct {
    enum need need;
    size_t member;
    const char *names;
} fields[] = {
#define ROW(need, member, names) {need, offsetof(struct hotspot_layout, member), names},
    HOTSPOT_FIELDS(ROW)
#undef ROW
};

static struct hotspot_field find_field(const struct hotspot_tables *tables, const char *names)
{
    g_auto(GStrv) each = g_strsplit(names, "|", 0);
    struct hotspot_field field = {0};
    for (char **name = each; *name && !field.size; name++)
        field = hotspot_tables_field(tables, *name);
    return field;
}

static const char *find_fields(struct hotspot_layout *layout, const struct hotspot_tables *tables)
{
    const char *lacking[OPTIONAL + 1] = {0};
    for (size_t i = G_N_ELEMENTS(fields); i-- > 0;) {
        struct hotspot_field *field = G_STRUCT_MEMBER_P(layout, fields[i].member);
        *field = find_field(tables, fields[i].names);
        if (!field->size)
            lacking[fields[i].need] = fields[i].names;
    }
    layout->is_detached = !layout->nmethod_end.size;
    if (!lacking[DETACHED] && !layout->nmethod_metadata.size)
        lacking[DETACHED] = lacking[MUTABLE];
    return lacking[NEEDED] ? lacking[NEEDED] : lacking[layout->is_detached ? DETACHED : EMBEDDED];
}

static const char *find_sizes(struct hotspot_layout *layout, const struct hotspot_tables *tables)
{
    const struct {
        const char *type;
        uint32_t *size;
    } types[] = {
        {"HeapBlock", &layout->size_of.block},  {"nmethod", &layout->size_of.nmethod},
        {"PcDesc", &layout->size_of.pc_desc},   {"InterpreterCodelet", &layout->size_of.codelet},
        {"ConstMethod", &layout->size_of.body}, {"ConstantPool", &layout->size_of.pool},

    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        uint64_t size = hotspot_tables_size_of(tables, types[i].type);
        if (size == 0 || size > HOTSPOT_MAX_STRUCT)
            return types[i].type;
        *types[i].size = size;
    }
    layout->size_of.flag =
        hotspot_tables_size_of(tables, "JVMFlag") ?: hotspot_tables_size_of(tables, "Flag");
    return NULL;
}

const char *hotspot_layout_init(struct hotspot_layout *layout, const struct hotspot_tables *tables)
{
    *layout = (struct hotspot_layout){
        .trap_action_bits = hotspot_tables_constant(tables, "Deoptimization::_action_bits", 3) & 7,
        .trap_reason_bits = hotspot_tables_constant(tables, "Deoptimization::_reason_bits", 5) & 7,
    };
    hotspot_tables_enumeration(tables, "Deoptimization::Reason_", layout->trap_reasons,
                               HOTSPOT_TRAP_REASONS);
    hotspot_tables_enumeration(tables, "Deoptimization::Action_", layout->trap_actions,
                               HOTSPOT_TRAP_ACTIONS);
    const char *lacking = find_fields(layout, tables);
    return lacking ? lacking : find_sizes(layout, tables);
}
