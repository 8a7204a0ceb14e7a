#include "export/function_list.h"

static void clear_function(void *function)
{
    g_free(((struct listed_function *)function)->label);
}

struct function_list function_list_create(const struct profile *profile)
{
    GArray *functions = g_array_new(false, false, sizeof(struct listed_function));
    g_array_set_clear_func(functions, clear_function);
    return (struct function_list){.profile = profile, .functions = functions};
}

void function_list_clear(struct function_list *list)
{
    g_array_unref(list->functions);
    id_table_clear(&list->ids);
}

uint32_t function_list_add(struct function_list *list, const struct frame *frame)
{
    const struct profile *profile = list->profile;
    const struct profile_function *function = profile_function(profile, frame->function);
    bool is_marked = frame->guessed && frame->kind == CODE_UNKNOWN;
    uint32_t *id =
        id_table_slot(&list->ids, (uintptr_t)function->label, function->module << 1 | is_marked);
    if (!*id) {
        struct listed_function row = {
            .label = frame_label(profile, frame),
            .file = *function->file ? function->file : profile_source(profile, frame->source)->file,
            .function = function,
            .frame = *frame,
        };
        *id = g_array_append_val(list->functions, row)->len;
    }
    return *id - 1;
}
