#include "export/process_code.h"

#include "base/containers/search.h"
#include "base/error.h"

static int compare_times(const void *a, const void *b)
{
    const struct profile_code *left = *(void *const *)a, *right = *(void *const *)b;
    return COMPARE(left->load_time, right->load_time);
}

GPtrArray *process_code_select(const struct profile *profile, uint32_t pid, GError **error)
{
    g_autoptr(GPtrArray) codes = g_ptr_array_new();
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) choices = g_string_new(NULL);
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        struct profile_code *code = profile_code(profile, id);
        if (!(code->flags & PROFILE_CODE_GENERATED) || !code->address || !code->size)
            continue;
        if (g_hash_table_add(pids, GUINT_TO_POINTER(code->pid)))
            g_string_append_printf(choices, "%s%u", choices->len ? ", " : "", code->pid);
        if (!pid || code->pid == pid)
            g_ptr_array_add(codes, code);
    }
    if (g_hash_table_size(pids) == 0) {
        error_set(error, "no JIT announced any code, so there is none to tell perf of");
        return NULL;
    }
    if (pid ? codes->len == 0 : g_hash_table_size(pids) > 1) {
        error_set_code(error, ERROR_USAGE, "choose a process that has JIT code with -p: %s",
                       choices->str);
        return NULL;
    }
    g_ptr_array_sort(codes, compare_times);
    return g_steal_pointer(&codes);
}
