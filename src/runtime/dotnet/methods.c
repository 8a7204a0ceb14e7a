#include "runtime/dotnet/methods.h"

#include "base/clock.h"
#include "runtime/dotnet/dialect_dotnet.h"
#include "runtime/dotnet/session.h"

enum {
    FLAG_IS_JITTED = 1 << 3,
    TIER_SHIFT = 7,
    TIER_MASK = 7,
};

static void publish(void *context, const struct nettrace_method *method)
{
    struct runtime_process *process = context;
    const struct code *known = address_space_code(&process->space, method->address);
    if (method->size == 0 || method->address + method->size < method->address ||
        (!method->time && known && known->address == method->address))
        return;
    g_autofree char *name = g_strconcat(method->type, "::", method->name, NULL);
    g_autofree char *full_name = g_strconcat(name, " ", method->signature, NULL);
    struct code_label label = {.function = {.name = name, .linkage_name = full_name},
                               .dialect = &dialect_dotnet};
    dotnet_label_tier(&label, method->flags & FLAG_IS_JITTED
                                  ? method->flags >> TIER_SHIFT & TIER_MASK
                                  : DOTNET_PRECOMPILED);
    AUTO(code) code = code_label_create_code(&label, method->address, method->size);
    code->load_time = MIN(method->time, clock_now());
    runtime_publish(process, code);
}

static struct dotnet_session *start(struct dotnet_methods *methods, enum dotnet_session_kind kind)
{
    return dotnet_session_start(&methods->process->target, kind,
                                (struct nettrace_reader){publish, .context = methods->process});
}

static void finish_rundown(struct dotnet_methods *methods)
{
    if (methods->rundown)
        methods->are_listed |= dotnet_session_finish(g_steal_pointer(&methods->rundown));
}

void dotnet_methods_follow(struct dotnet_methods *methods)
{
    methods->compilations = start(methods, DOTNET_COMPILATIONS);
    methods->rundown = start(methods, DOTNET_RUNDOWN);
}

void dotnet_methods_poll(struct dotnet_methods *methods)
{
    if (methods->rundown && !dotnet_session_poll(methods->rundown))
        finish_rundown(methods);
    if (methods->compilations)
        dotnet_session_poll(methods->compilations);
}

void dotnet_methods_list(struct dotnet_methods *methods)
{
    methods->rundown = methods->rundown ?: start(methods, DOTNET_RUNDOWN);
    finish_rundown(methods);
}

void dotnet_methods_finish(struct dotnet_methods *methods)
{
    finish_rundown(methods);
    /* A precompiled method has no event when it is first called. */
    if (methods->compilations && dotnet_session_finish(g_steal_pointer(&methods->compilations)))
        dotnet_methods_list(methods);
}
