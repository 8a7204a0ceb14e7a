#include "import/announced.h"

#include <string.h>

void announced_init(struct announced *announced, struct profile *profile)
{
    *announced = (struct announced){.profile = profile, .placed = range_map_create(NULL, NULL)};
}

void announced_clear(struct announced *announced)
{
    range_map_destroy(announced->placed);
}

static const char *keep(struct profile *profile, const char *text)
{
    return text ? profile_string(profile, text, strlen(text)) : NULL;
}

static uint32_t intern_module(struct profile *profile, const char *name)
{
    for (uint32_t id = 1; id < profile->modules->len; id++)
        if (g_str_equal(profile_module(profile, id)->path, name))
            return id;
    return profile_add_module(profile, (struct profile_module){.path = keep(profile, name)});
}

uint32_t announced_add(struct announced *announced, const struct code_label *label,
                       struct profile_code code)
{
    struct profile *profile = announced->profile;
    if (announced->dialect != label->dialect) {
        announced->dialect = label->dialect;
        announced->module = intern_module(profile, label->dialect->module);
    }
    struct profile_function function = {
        .name = keep(profile, label->function.name),
        .linkage_name = keep(profile, label->function.linkage_name),
        .file = keep(profile, label->function.file),
        .line = label->function.line,
        .module = announced->module,
        .is_script = label->function.is_script,
    };
    code.function = profile_intern_function(profile, function);
    code.module = announced->module;
    code.kind = label->kind;
    code.tier = keep(profile, label->tier);
    code.flags |= PROFILE_CODE_GENERATED;
    return profile_add_code(profile, code);
}

void announced_place(struct announced *announced, uint32_t id)
{
    const struct profile_code *code = profile_code(announced->profile, id);
    range_map_insert(announced->placed, code->address, code->address + code->size,
                     GUINT_TO_POINTER(id));
}

struct profile_code *announced_next(const struct announced *announced, uint64_t *start,
                                    uint64_t end)
{
    const struct range *range = *start < end ? range_map_next(announced->placed, *start) : NULL;
    if (!range || range->start >= end)
        return NULL;
    *start = range->end;
    return profile_code(announced->profile, GPOINTER_TO_UINT(range->value));
}
