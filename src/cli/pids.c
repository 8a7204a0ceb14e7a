#include "cli/pids.h"

#include "base/containers/each.h"
#include "base/error.h"
#include "target/process_search.h"
#include <stdint.h>

static bool add_word(const char *word, GArray *pids, GError **error)
{
    guint64 number;
    if (g_ascii_string_to_unsigned(word, 10, 1, INT32_MAX, &number, NULL)) {
        g_array_append_val(pids, (pid_t){number});
        return true;
    }
    g_autoptr(GArray) named = *word ? process_search_by_name(word) : NULL;
    if (!named || named->len == 0)
        return error_set_code(error, ERROR_USAGE,
                              "'%s' is not a process id, nor the name of one of your processes; "
                              "'ps -e' lists them",
                              word);
    g_array_append_vals(pids, named->data, named->len);
    return true;
}

/* Spaces and line ends part numbers too, as pidof and pgrep print them. */
bool cli_parse_pids(char *const *lists, GArray *pids, GError **error)
{
    for (; lists && *lists; lists++) {
        g_autofree char *list = g_strstrip(g_strdup(*lists));
        g_auto(GStrv) words =
            g_regex_split_simple("\\s*,\\s*|(?<=\\d)\\s+(?=\\d)", list, G_REGEX_RAW, 0);
        if (!*words)
            return add_word("", pids, error);
        for (char **word = words; *word; word++)
            if (!add_word(*word, pids, error))
                return false;
    }
    return true;
}

bool cli_parse_pid(const char *text, pid_t *pid, GError **error)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    if (g_regex_match_simple("^[0-9]+([, \n]+[0-9]+)+$", text, G_REGEX_RAW, 0))
        return error_set_code(error, ERROR_USAGE,
                              "-p takes one process id, not several; run one jitscope for each");
    if (!add_word(text, pids, error))
        return false;
    *pid = g_array_index(pids, pid_t, 0);
    g_autoptr(GString) all = g_string_new(NULL);
    FOR_EACH_IN (pids, pid_t, each)
        g_string_append_printf(all, " %d", *each);
    return pids->len == 1 ||
           error_set_code(error, ERROR_USAGE, "several processes are named '%s'; choose one of%s",
                          text, all->str);
}
