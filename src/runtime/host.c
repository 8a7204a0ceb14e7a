#include "runtime/host.h"

#include "base/error.h"
#include "base/files/file.h"
#include "base/text.h"
#include "code/elf/loader.h"
#include "runtime/host_state.h"

enum {
    MAX_WARNINGS = 64
};

#define ENTRY(name) extern const struct runtime_adapter adapter_##name;
#include "runtime_adapters.inc"
#undef ENTRY

const struct runtime_adapter *const runtime_adapters[RUNTIME_ADAPTER_COUNT + 1] = {
#define ENTRY(name) &adapter_##name,
#include "runtime_adapters.inc"
#undef ENTRY
    NULL};

static GPtrArray *all_settings(void)
{
    GPtrArray *all = g_ptr_array_new();
    for (size_t i = 0; runtime_adapters[i]; i++)
        for (const struct runtime_setting *s = runtime_adapters[i]->settings; s && s->name; s++)
            g_ptr_array_add(all, (void *)s);
    return all;
}

char *runtime_describe_settings(void)
{
    g_autoptr(GPtrArray) all = all_settings();
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < all->len; i++) {
        const struct runtime_setting *setting = all->pdata[i];
        g_string_append_printf(text, "  %s=%s\n      %s\n", setting->name, setting->values,
                               setting->help);
    }
    return g_string_free(text, false);
}

static const struct runtime_setting *find_setting(const char *name, GError **error)
{
    g_autoptr(GPtrArray) all = all_settings();
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < all->len; i++) {
        const struct runtime_setting *setting = all->pdata[i];
        if (g_str_equal(setting->name, name))
            return setting;
        g_string_append_printf(names, "%s%s", i ? ", " : "", setting->name);
    }
    error_set_code(error, ERROR_USAGE, "no runtime option '%s'; there are %s", name, names->str);
    return NULL;
}

static bool check_setting(const char *text, GError **error)
{
    const char *equals = strchrnul(text, '=');
    g_autofree char *name = g_strndup(text, equals - text);
    const struct runtime_setting *setting = find_setting(name, error);
    if (!setting)
        return false;
    g_auto(GStrv) values = g_strsplit(setting->values, "|", 0);
    if (!*equals || !g_strv_contains((const char *const *)values, equals + 1))
        return error_set_code(error, ERROR_USAGE, "--runtime-option needs %s=%s, not '%s'", name,
                              setting->values, text);
    return true;
}

const char *runtime_option(const struct runtime_host *host, const char *name)
{
    const char *value = NULL;
    size_t length = strlen(name);
    for (const char *const *given = host->options.settings; given && *given; given++)
        if (strncmp(*given, name, length) == 0 && (*given)[length] == '=')
            value = *given + length + 1;
    if (value)
        return value;
    const char *values = find_setting(name, NULL)->values;
    g_autofree char *first = g_strndup(values, strcspn(values, "|"));
    return g_intern_string(first);
}

void runtime_mark_region(struct runtime_host *host, bool is_open, uint64_t time)
{
    if (host->listener.marked_region)
        host->listener.marked_region(host->listener.context, is_open, time);
}

void runtime_mark(struct runtime_process *process, const struct runtime_marker *marker)
{
    const struct runtime_listener *listener = &process->host->listener;
    if (listener->marked)
        listener->marked(listener->context, process, marker);
}

const struct runtime_options *runtime_options(const struct runtime_host *host)
{
    return &host->options;
}

struct runtime_host *runtime_host_create(const struct runtime_options *options,
                                         struct runtime_listener listener, GError **error)
{
    for (const char *const *given = options->settings; given && *given; given++)
        if (!check_setting(*given, error))
            return NULL;
    AUTO(runtime_host) host = g_new(struct runtime_host, 1);
    *host = (struct runtime_host){
        .options = *options,
        .listener = listener,
        .loader = elf_loader_create(),
        .left_pids = g_array_new(false, false, sizeof(pid_t)),
        .warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    for (size_t i = 0; runtime_adapters[i]; i = ++host->started_count)
        if (runtime_adapters[i]->start &&
            !runtime_adapters[i]->start(host, &host->shared[i], error))
            return NULL;
    return g_steal_pointer(&host);
}

static bool any_runs(const GArray *pids)
{
    for (size_t i = 0; i < pids->len; i++)
        if (!target_has_ended(g_array_index(pids, pid_t, i)))
            return true;
    return false;
}

void runtime_host_conclude(struct runtime_host *host)
{
    for (size_t i = 0; runtime_adapters[i]; i++)
        if (runtime_adapters[i]->conclude)
            runtime_adapters[i]->conclude(host->shared[i]);
}

void runtime_host_destroy(struct runtime_host *host)
{
    if (!host)
        return;
    for (size_t i = host->started_count; i-- > 0;)
        if (runtime_adapters[i]->stop)
            runtime_adapters[i]->stop(host->shared[i]);
    if (any_runs(host->left_pids))
        scratch_abandon(&host->folder);
    scratch_clear(&host->folder);
    g_array_unref(host->left_pids);
    elf_loader_destroy(host->loader);
    g_hash_table_unref(host->warnings);
    g_free(host);
}

const char *runtime_folder(struct runtime_host *host)
{
    const char *const parents[] = {g_get_tmp_dir(), "/tmp", "/dev/shm"};
    for (size_t i = 0; !host->folder.path && i < G_N_ELEMENTS(parents); i++)
        if (g_path_is_absolute(parents[i]))
            scratch_create(&host->folder, parents[i]);
    return host->folder.path;
}

static char *find_interpreter(const char *program)
{
    char start[256] = {0};
    AUTO_CLOSE int file = file_open_regular(program);
    file_read_at(file, start, sizeof start - 1, 0);
    g_autoptr(GRegex) line =
        g_regex_new("^#![ \\t]*(?:\\S*/env[ \\t]+(?:-\\S+[ \\t]+)*)?(\\S+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *named =
        g_regex_match(line, start, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return g_path_get_basename(named ?: program);
}

void runtime_host_prepare_launch(struct runtime_host *host, struct runtime_launch *launch)
{
    launch->interpreter = find_interpreter(launch->program);
    for (size_t i = 0; runtime_adapters[i]; i++)
        if (runtime_adapters[i]->prepare_launch)
            runtime_adapters[i]->prepare_launch(host->shared[i], launch);
}

bool runtime_launch_may_sample_allocations(const struct runtime_launch *launch, GError **error)
{
    for (size_t i = 0; runtime_adapters[i] && !*error; i++)
        if (runtime_adapters[i]->will_sample_allocations &&
            runtime_adapters[i]->will_sample_allocations(launch, error))
            return true;
    return !*error &&
           error_set(error,
                     "'%s' is no Java launcher, and only a JVM's can be; if it starts one, run it "
                     "through 'sh -c', and otherwise see who grows the heap with -e page-faults",
                     launch->arguments[0]);
}

void runtime_launch_clear(struct runtime_launch *launch)
{
    g_free(launch->program);
    g_free(launch->interpreter);
    g_strfreev(launch->arguments);
    g_strfreev(launch->environment);
}

void runtime_warn(struct runtime_host *host, const char *format, ...)
{
    char *warning = TEXT_FROM_ARGUMENTS(format);
    if (g_hash_table_size(host->warnings) >= MAX_WARNINGS) {
        g_free(warning);
        warning = g_strdup("there were more warnings than these; mend them and record again");
    }
    if (g_hash_table_add(host->warnings, warning) && host->listener.warned)
        host->listener.warned(host->listener.context, warning);
}
