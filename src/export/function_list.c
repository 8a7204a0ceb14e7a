#include "export/function_list.h"

struct function_list function_list_create(const struct profile *profile)
{
    GArray *functions = g_array_new(false, false, sizeof(struct listed_function));
    return (struct function_list){.profile = profile, .functions = functions};
}

void function_list_clear(struct function_list *list)
{
    g_array_unref(list->functions);
    row_table_clear(&list->ids);
    text_table_clear(&list->labels);
}

uint32_t function_list_add(struct function_list *list, const struct frame *frame)
{
    const struct profile *profile = list->profile;
    const struct profile_function *function = profile_function(profile, frame->function);
    uint32_t *id =
        row_table_slot(&list->ids, frame_label_number(profile, frame), frame_is_marked(frame));
    if (!*id) {
        struct listed_function row = {
            .label = frame_label(profile, frame, &list->labels),
            .file = *function->file ? function->file : profile_source(profile, frame->source)->file,
            .function = function,
            .frame = *frame,
        };
        *id = g_array_append_val(list->functions, row)->len;
    }
    return *id - 1;
}
