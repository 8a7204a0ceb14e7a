#include "runtime/node/warnings.h"

#include "runtime/node/flags.h"

#define USE_FLAGS \
    "record it with '--runtime-option " NODE_FLAGS "=all', which for -p needs a Node started " \
    "with NODE_OPTIONS='--perf-basic-prof --interpreted-frames-native-stack'"

enum {
    FEW_STACKS = 10
};

static void warn_of_layout(struct runtime_host *host, const char *lacking)
{
    runtime_warn(host,
                 "JavaScript has no names, because this V8's layout is new to jitscope (no %.*s "
                 "was found); " USE_FLAGS,
                 (int)strcspn(lacking, "$"), lacking);
}

void node_warn_of_no_reading(struct runtime_host *host, const struct v8_layout *layout, int refusal)
{
    if (node_flags_are_wanted(host))
        runtime_warn(
            host,
            "JavaScript has no names, because Node was started without the flags that " NODE_FLAGS
            " relies on; leave that option out");
    else if (refusal)
        runtime_warn(host,
                     "JavaScript has no names, because we may not read Node's memory (%s); run "
                     "jitscope as root or with CAP_SYS_PTRACE, or " USE_FLAGS,
                     g_strerror(refusal));
    else
        warn_of_layout(host, layout->lacking);
}

static bool are_many(const struct v8_walker *walker, struct v8_count unknown)
{
    return unknown.count > MAX(FEW_STACKS, walker->stacks.count / 100);
}

void node_warn_of_unknown_functions(struct runtime_host *host, const struct v8_walker *walker)
{
    if (v8_isolates_are_missed(walker->isolates))
        warn_of_layout(host, "heap");
    if (are_many(walker, walker->unknown_by_layout))
        warn_of_layout(host, "function's name");
    if (are_many(walker, walker->unknown_while_running))
        runtime_warn(host, "some frames read " V8_UNKNOWN_FUNCTION
                           ", because V8 may have moved or freed their code before jitscope read "
                           "it; record on a less busy machine, or " USE_FLAGS);
    if (are_many(walker, walker->unknown_after_end))
        runtime_warn(host, "the last frames read " V8_UNKNOWN_FUNCTION
                           ", because Node ended before jitscope had caught up; record on a less "
                           "busy machine");
}
