/* The plug-ins that the user has named, as one adapter. No other is ever loaded. */
#include <dlfcn.h>

#include "base/error.h"
#include "runtime/plugin/session.h"

struct loaded_plugin {
    const struct jitscope_plugin *plugin;
    const char *path;
    bool has_recognized;
};

struct plugins {
    struct runtime_host *host;
    GArray *loaded;
};

static bool check(const struct jitscope_plugin *plugin, const char *path, GError **error)
{
    if (!plugin)
        return error_set(error,
                         "'%s' is not a plug-in; it must define 'jitscope_plugin', as "
                         "<jitscope/plugin.h> describes",
                         path);
    if (plugin->version != JITSCOPE_PLUGIN_VERSION)
        return error_set(error,
                         "plug-in '%s' is for version %u of the interface, and this jitscope has "
                         "version %d; rebuild it with this jitscope's <jitscope/plugin.h>",
                         path, plugin->version, JITSCOPE_PLUGIN_VERSION);
    if (!plugin->name || !plugin->recognize || !plugin->claim)
        return error_set(error, "plug-in '%s' must set name, recognize and claim", path);
    return true;
}

/* It stays loaded until we exit. */
static bool load(GArray *loaded, const char *path, GError **error)
{
    /* Without a slash, dlopen would search the system's folders. */
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    void *library = dlopen(absolute, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return error_set(error, "cannot load a plug-in: %s; --plugin needs a shared object",
                         dlerror());
    struct loaded_plugin one = {dlsym(library, "jitscope_plugin"), path, false};
    if (!check(one.plugin, path, error))
        return false;
    g_array_append_val(loaded, one);
    return true;
}

static bool start(struct runtime_host *host, void **shared, GError **error)
{
    g_autoptr(GArray) loaded = g_array_new(false, false, sizeof(struct loaded_plugin));
    for (const char *const *path = runtime_options(host)->plugins; path && *path; path++)
        if (!load(loaded, *path, error))
            return false;
    *shared = g_memdup2(&(struct plugins){host, g_steal_pointer(&loaded)}, sizeof(struct plugins));
    return true;
}

static void conclude(void *shared)
{
    const struct plugins *plugins = shared;
    for (size_t i = 0; i < plugins->loaded->len; i++) {
        const struct loaded_plugin *one = &g_array_index(plugins->loaded, struct loaded_plugin, i);
        if (!one->has_recognized)
            runtime_warn(plugins->host,
                         "plug-in '%s' recognised no process; check that it is for this program",
                         one->path);
    }
}

static void stop(void *shared)
{
    g_autofree struct plugins *plugins = shared;
    g_array_unref(plugins->loaded);
}

static GPtrArray *add_session(GPtrArray *sessions, struct plugin_session *session)
{
    if (!session)
        return sessions;
    if (!sessions)
        sessions = g_ptr_array_new_with_free_func((GDestroyNotify)plugin_session_destroy);
    g_ptr_array_add(sessions, session);
    return sessions;
}

static bool has_session(const GPtrArray *sessions, const struct jitscope_plugin *plugin)
{
    for (size_t i = 0; sessions && i < sessions->len; i++)
        if (plugin_session_plugin(sessions->pdata[i]) == plugin)
            return true;
    return false;
}

static void *mapped(void *shared, void *sessions, struct runtime_process *process,
                    G_GNUC_UNUSED const struct map_entry *entry, const struct mapping *mapping)
{
    const struct plugins *plugins = shared;
    for (size_t i = 0; mapping->elf && i < plugins->loaded->len; i++) {
        struct loaded_plugin *one = &g_array_index(plugins->loaded, struct loaded_plugin, i);
        if (!has_session(sessions, one->plugin))
            sessions = add_session(sessions, plugin_session_create(one->plugin, process, mapping));
        one->has_recognized |= has_session(sessions, one->plugin);
    }
    return sessions;
}

static void *fork_state(void *state, struct runtime_process *child)
{
    const GPtrArray *parents = state;
    GPtrArray *sessions = NULL;
    for (size_t i = 0; i < parents->len; i++)
        sessions = add_session(sessions, plugin_session_fork(parents->pdata[i], child));
    return sessions;
}

static void find_code(void *state, uint64_t address)
{
    const GPtrArray *sessions = state;
    for (size_t i = 0; i < sessions->len; i++)
        if (plugin_session_find_code(sessions->pdata[i], address))
            return;
}

static enum unwind_step step(void *state, struct unwind_walk *walk)
{
    const GPtrArray *sessions = state;
    enum unwind_step result = UNWIND_DECLINED;
    for (size_t i = 0; result == UNWIND_DECLINED && i < sessions->len; i++)
        result = plugin_session_step(sessions->pdata[i], walk);
    return result;
}

static void finish(void *sessions, G_GNUC_UNUSED enum runtime_end end)
{
    g_ptr_array_unref(sessions);
}

const struct runtime_adapter adapter_plugin = {
    .name = "plug-ins",
    .start = start,
    .conclude = conclude,
    .stop = stop,
    .mapped = mapped,
    .fork = fork_state,
    .find_code = find_code,
    .step = step,
    .finish = finish,
};
