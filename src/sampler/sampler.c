#include "sampler/sampler.h"

#include "base/error.h"

static struct sampler *create_engine(const struct sampler_options *options, char **notice,
                                     GError **error)
{
    if (g_strcmp0(options->engine, "ptrace") == 0)
        return ptrace_sampler_create(options, error);
    g_autoptr(GError) refusal = NULL;
    struct sampler *sampler = perf_sampler_create(options, &refusal);
    if (sampler)
        return sampler;
    if (options->engine || options->counters || refusal->code != ERROR_PERMISSION) {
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
    struct sampler *engine = create_engine(options, notice, error);
    return engine && options->is_wall ? wall_sampler_create(engine, options, error) : engine;
}
