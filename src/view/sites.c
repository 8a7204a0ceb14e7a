#include "view/sites.h"

#include "base/streams.h"
#include "profile/streams.h"

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes;
}

bool site_is_lock_code(const struct profile *profile, const struct frame *frame)
{
    static const char *const files[] = {"libc.so", "libpthread", "libjvm.so", "[vdso]", NULL};
    static const char *const names[] = {"java.util.concurrent.locks.",
                                        "jdk.internal.misc.Unsafe.park",
                                        "sun.misc.Unsafe.park",
                                        "__gthread_",
                                        "std::mutex::",
                                        "std::recursive_mutex::",
                                        "std::timed_mutex::",
                                        "std::lock_guard",
                                        "std::unique_lock",
                                        "std::scoped_lock",
                                        NULL};
    const char *path = profile_module(profile, profile_code(profile, frame->code)->module)->path;
    return has_any_prefix(basename(path), files) ||
           has_any_prefix(profile_function(profile, frame->function)->name, names);
}

static uint32_t find_site(struct profile *profile, uint32_t stack, bool is_wait, GArray *frames)
{
    for (uint32_t id = stack; id > PROFILE_TRUNCATED_STACK;
         id = profile_stack(profile, id)->caller) {
        struct profile_stack row = *profile_stack(profile, id);
        frame_expand(profile, row.location, g_array_set_size(frames, 0));
        for (size_t i = frames->len; i-- > 0;) {
            const struct frame *frame = &g_array_index(frames, struct frame, i);
            if (frame->kind == CODE_CLASS || (is_wait && site_is_lock_code(profile, frame)))
                continue;
            struct profile_location location = *profile_location(profile, row.location);
            location.source = frame->source;
            return i + 1 == frames->len
                       ? id
                       : profile_intern_stack(profile, row.caller,
                                              profile_intern_location(profile, location));
        }
    }
    return stack;
}

static bool move_to_site(const void *sites, struct profile_sample *sample)
{
    sample->stack = ((const uint32_t *)sites)[sample->stack] ?: sample->stack;
    return true;
}

void sites_make_leaves(struct profile *profile)
{
    if (!profile_chosen_stream(profile))
        return;
    bool is_wait =
        profile_shows_stream(profile, STREAM_LOCK) || profile_shows_stream(profile, STREAM_HOLDER);
    size_t count = profile->stacks->len;
    g_autofree bool *is_sampled = g_memdup2(profile_sums(profile)->has_stack, count * sizeof(bool));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    uint32_t *sites = g_new0(uint32_t, count);
    for (uint32_t id = 1; id < count; id++)
        if (is_sampled[id])
            sites[id] = find_site(profile, id, is_wait, frames);
    samples_add_step(profile->samples, move_to_site, sites, g_free);
}
