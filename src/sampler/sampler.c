#include "sampler/sampler.h"

#include "base/error.h"

static struct sampler *create_engine(const struct sampler_options *options, char **notice,
                                     GError **error)
{
    bool wants_ptrace = g_strcmp0(options->engine, "ptrace") == 0;
    if (wants_ptrace && options->needs_breakpoints) {
        error_set_code(error, ERROR_USAGE, "-e alloc needs perf events; leave out --engine ptrace");
        return NULL;
    }
    if (wants_ptrace)
        return ptrace_sampler_create(options, error);
    g_autoptr(GError) refusal = NULL;
    struct sampler *sampler = perf_sampler_create(options, &refusal);
    if (sampler)
        return sampler;
    if (options->engine || options->counters || options->needs_breakpoints ||
        options->is_system_wide || refusal->code != ERROR_PERMISSION) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return NULL;
    }
    sampler = ptrace_sampler_create(options, error);
    if (sampler)
        *notice = g_strconcat("sampling by ptrace, which costs more: ", refusal->message, NULL);
    else
        error_prefix(error, "%s. Nor can ptrace stand in", refusal->message);
    return sampler;
}

struct sampler *sampler_create(const struct sampler_options *options, char **notice, GError **error)
{
    struct sampler_options of_time = *options;
    of_time.is_paused |= options->is_muted;
    struct sampler *sampler = create_engine(&of_time, notice, error);
    if (sampler && options->is_wall)
        sampler = wall_sampler_create(sampler, options, error);
    if (!sampler)
        return NULL;
    sampler->locks = options->locks;
    sampler->is_muted = options->is_muted;
    sampler->is_paused = options->is_paused;
    if (sampler->locks)
        lock_watcher_set_paused(sampler->locks, options->is_paused);
    return sampler;
}

void sampler_collect(struct sampler *sampler, struct batch *batch, bool is_last)
{
    if (sampler->locks && is_last)
        lock_watcher_set_paused(sampler->locks, true);
    sampler->engine->collect(sampler, batch, is_last);
    if (sampler->locks)
        lock_watcher_take(sampler->locks, batch);
}

void sampler_set_paused(struct sampler *sampler, bool is_paused)
{
    sampler->is_paused = is_paused;
    sampler->engine->set_paused(sampler, is_paused || sampler->is_muted);
    if (sampler->locks)
        lock_watcher_set_paused(sampler->locks, is_paused);
}
