#include "view/frame.h"

void frame_expand(const struct profile *profile, uint32_t location, GArray *frames)
{
    const struct profile_location *place = profile_location(profile, location);
    size_t count = 0;
    for (uint32_t id = place->source; id; id = profile_source(profile, id)->caller)
        count++;
    g_array_set_size(frames, frames->len + count);

    size_t index = frames->len;
    for (uint32_t id = place->source; id;) {
        const struct profile_source *source = profile_source(profile, id);
        g_array_index(frames, struct frame, --index) = (struct frame){
            .function = source->function,
            .source = id,
            .code = place->code,
            .kind = profile_code(profile, place->code)->kind,
            .inlined = source->caller != 0,
            .guessed = place->guessed,
        };
        id = source->caller;
    }
}

const char *frame_label(const struct profile *profile, const struct frame *frame,
                        struct text_table *spare)
{
    const char *label = profile_function(profile, frame->function)->label;
    if (!frame->thread && !frame_is_marked(frame))
        return label;
    const struct profile_thread *thread = profile_thread(profile, frame->thread);
    g_autofree char *made =
        frame->thread ? g_strdup_printf("[%s %u/%u]", thread->name, thread->pid, thread->tid)
                      : g_strconcat(label, " [guessed]", NULL);
    return text_table_add(spare, made, strlen(made));
}
