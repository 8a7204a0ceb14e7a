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

char *frame_label(const struct profile *profile, const struct frame *frame)
{
    if (frame->thread) {
        const struct profile_thread *thread = profile_thread(profile, frame->thread);
        return g_strdup_printf("[%s %u/%u]", thread->name, thread->pid, thread->tid);
    }
    /* Named code keeps one name whichever way it was crossed; `info` counts those guesses. */
    bool marked = frame->guessed && frame->kind == CODE_UNKNOWN;
    return g_strconcat(profile_function(profile, frame->function)->label,
                       marked ? " [guessed]" : "", NULL);
}
