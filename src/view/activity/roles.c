#include "view/activity/roles.h"

#include <fnmatch.h>

enum {
    IS_KNOWN = 1 << 7 /* in a cached answer */
};

static const struct activity_rules system_rules = {
    .files = GLOBS("libc.so*", "libc-*.so", "libm.so*", "libm-*.so", "libpthread*.so*",
                   "libdl*.so*", "librt*.so*", "ld-*.so*", "libstdc++.so*", "libc++*.so*",
                   "libgcc_s.so*", "\\[vdso\\]"),
    .idle = GLOBS("*epoll_wait", "*epoll_pwait*", "accept", "accept4", "__libc_accept", "*sigwait",
                  "*sigtimedwait", "*sigsuspend", "pause"),
    .locking = GLOBS("*lll_lock_wait*", "*pthread_mutex_lock*", "*pthread_rwlock_*lock*"),
};

struct roles {
    const struct profile *profile;
    const struct activity_rules *const *runtimes;
    bool has_runtime;
    uint8_t *module_owners, *code_owners, *function_marks;
};

/* Most names differ from a glob in their first letter, and there may be a million of them. */
static bool lists(const char *const *globs, const char *name)
{
    for (; globs && *globs; globs++)
        if ((**globs == *name || strchr("*[\\", **globs)) && fnmatch(*globs, name, 0) == 0)
            return true;
    return false;
}

static bool is_listed(const struct roles *roles, size_t member, const char *name)
{
    for (const struct activity_rules *const *rules = roles->runtimes; *rules; rules++)
        if (lists(G_STRUCT_MEMBER(const char *const *, *rules, member), name))
            return true;
    return false;
}

#define IS_LISTED(roles, list, name) is_listed(roles, offsetof(struct activity_rules, list), name)

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_generated(enum code_kind kind)
{
    return kind == CODE_JIT || kind == CODE_INTERPRETED || kind == CODE_BASELINE ||
           kind == CODE_OPTIMIZED || kind == CODE_REGEXP || kind == CODE_WASM;
}

/* Go links its runtime into the program, and no other language names functions as it does. */
static bool find_runtime(const struct roles *roles)
{
    const struct profile *profile = roles->profile;
    bool has_file = false, has_generated = false;
    for (uint32_t id = 1; id < profile->modules->len; id++)
        has_file |= IS_LISTED(roles, files, file_name(profile_module(profile, id)->path));
    for (uint32_t id = 1; id < profile->locations->len; id++) {
        const struct profile_code *code =
            profile_code(profile, profile_location(profile, id)->code);
        has_generated |= is_generated(code->kind);
        if ((has_file && has_generated) ||
            (code->kind == CODE_NATIVE && code->module &&
             IS_LISTED(roles, helpers, profile_function(profile, code->function)->name)))
            return true;
    }
    return false;
}

static enum owner owner_of_file(const struct roles *roles, const char *path)
{
    const char *name = file_name(path);
    if (roles->has_runtime && IS_LISTED(roles, files, name))
        return OWNER_RUNTIME;
    if (lists(system_rules.files, name))
        return OWNER_SYSTEM;
    return lists(GLOBS("*.so", "*.so.*", "*.node"), name) ? OWNER_LIBRARY : OWNER_PROGRAM;
}

struct roles *roles_create(const struct profile *profile)
{
    static const struct activity_rules *const none[] = {NULL};
    struct roles *roles = g_new(struct roles, 1);
    *roles = (struct roles){profile, profile->runtimes ?: none,
                            .module_owners = g_malloc(profile->modules->len),
                            g_malloc0(profile->codes->len), g_malloc0(profile->functions->len)};
    roles->has_runtime = find_runtime(roles);
    for (uint32_t id = 0; id < profile->modules->len; id++)
        roles->module_owners[id] = owner_of_file(roles, profile_module(profile, id)->path);
    return roles;
}

void roles_destroy(struct roles *roles)
{
    g_free(roles->module_owners);
    g_free(roles->code_owners);
    g_free(roles->function_marks);
    g_free(roles);
}

bool roles_have_runtime(const struct roles *roles)
{
    return roles->has_runtime;
}

static enum owner find_owner(const struct roles *roles, uint32_t id)
{
    const struct profile *profile = roles->profile;
    const struct profile_code *code = profile_code(profile, id);
    const char *name = profile_function(profile, code->function)->name;
    if (code->kind == CODE_CLASS ||
        id == profile_location(profile, profile_stack(profile, PROFILE_TRUNCATED_STACK)->location)
                  ->code)
        return OWNER_CALLER;
    if (is_generated(code->kind))
        return OWNER_GENERATED;
    if (code->kind == CODE_KERNEL || code->kind == CODE_UNKNOWN)
        return code->kind == CODE_KERNEL ? OWNER_KERNEL : OWNER_NOBODY;
    enum owner owner = code->kind == CODE_STUB ? OWNER_RUNTIME : roles->module_owners[code->module];
    if (owner == OWNER_RUNTIME)
        return IS_LISTED(roles, interpreters, name) ? OWNER_INTERPRETER : owner;
    return roles->has_runtime && IS_LISTED(roles, helpers, name) ? OWNER_RUNTIME : owner;
}

enum owner roles_owner(struct roles *roles, uint32_t code)
{
    if (!roles->code_owners[code])
        roles->code_owners[code] = find_owner(roles, code) | IS_KNOWN;
    return roles->code_owners[code] & ~IS_KNOWN;
}

/* Only a profile by the wall clock has threads that wait. */
static unsigned find_marks(const struct roles *roles, const char *name, bool is_generated_code)
{
    unsigned marks = 0;
    if (!is_generated_code || *name == '(')
        marks = IS_LISTED(roles, collection, name) * MARK_COLLECTION |
                IS_LISTED(roles, compilation, name) * MARK_COMPILATION;
    if (roles->profile->info.is_wall)
        marks |=
            (lists(system_rules.idle, name) || IS_LISTED(roles, idle, name)) * MARK_IDLE |
            (lists(system_rules.locking, name) || IS_LISTED(roles, locking, name)) * MARK_LOCKING;
    return marks;
}

unsigned roles_marks(struct roles *roles, uint32_t location)
{
    const struct profile *profile = roles->profile;
    const struct profile_location *place = profile_location(profile, location);
    unsigned marks = 0;
    for (uint32_t id = place->source; id; id = profile_source(profile, id)->caller) {
        uint32_t function = profile_source(profile, id)->function;
        if (!roles->function_marks[function])
            roles->function_marks[function] =
                IS_KNOWN | find_marks(roles, profile_function(profile, function)->name,
                                      roles_owner(roles, place->code) == OWNER_GENERATED);
        marks |= roles->function_marks[function] & ~IS_KNOWN;
    }
    return marks;
}

unsigned roles_thread_mark(const struct roles *roles, uint32_t thread)
{
    const char *name = profile_thread(roles->profile, thread)->name;
    return !roles->has_runtime                           ? 0
           : IS_LISTED(roles, collection_threads, name)  ? MARK_COLLECTION
           : IS_LISTED(roles, compilation_threads, name) ? MARK_COMPILATION
                                                         : 0;
}
