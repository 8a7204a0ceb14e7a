#include "cli/repeats.h"

#include "base/error.h"

static bool check_values(const GOptionEntry *option, char **values, GError **error)
{
    if (option->arg == G_OPTION_ARG_FILENAME_ARRAY)
        return true;
    for (char **other = values; other && *other; other++) {
        if (g_str_equal(*other, values[0]))
            continue;
        g_autofree char *name = option->short_name ? g_strdup_printf("-%c", option->short_name)
                                                   : g_strconcat("--", option->long_name, NULL);
        return error_set_code(
            error, ERROR_USAGE, "%s takes one value, and was given '%s' and '%s'; %s", name,
            values[0], *other,
            g_str_equal(option->long_name, "pid") ? "run one jitscope for each" : "choose one");
    }
    return true;
}

bool repeats_check(const GOptionEntry *options, char **words, GError **error)
{
    size_t count = 0;
    while (options[count].long_name)
        count++;
    g_autofree GOptionEntry *lists = g_memdup2(options, (count + 1) * sizeof *options);
    g_autofree GStrv *values = g_new0(GStrv, count);
    gboolean flag = false;
    for (size_t i = 0; i < count; i++) {
        bool is_flag = options[i].arg == G_OPTION_ARG_NONE;
        lists[i].arg = is_flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY;
        lists[i].arg_data = is_flag ? (void *)&flag : &values[i];
    }
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, lists, NULL);
    g_auto(GStrv) copy = g_strdupv(words);
    /* Any other fault is left for the real parse to name. */
    if (!g_option_context_parse_strv(context, &copy, NULL))
        return true;
    bool is_sound = true;
    for (size_t i = 0; i < count; i++) {
        is_sound = is_sound && check_values(&options[i], values[i], error);
        g_strfreev(values[i]);
    }
    return is_sound;
}
