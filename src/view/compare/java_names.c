#include "view/compare/java_names.h"

void java_names_use_dots(struct profile *profile)
{
    /* A class starts with a capital, unlike the last part of the path of a package in Go. */
    g_autoptr(GRegex) package = g_regex_new("^(?:\\w+/)+(?=[A-Z$][^ ]*\\.)", G_REGEX_RAW, 0, NULL);
    for (uint32_t id = 1; id < profile->functions->len; id++) {
        struct profile_function *function = profile_function(profile, id);
        g_autoptr(GMatchInfo) match = NULL;
        int end;
        if (!strchr(function->name, '/') || !g_regex_match(package, function->name, 0, &match) ||
            !g_match_info_fetch_pos(match, 0, NULL, &end))
            continue;
        g_autofree char *name = g_strdup(function->name);
        for (int i = 0; i < end; i++)
            name[i] = name[i] == '/' ? '.' : name[i];
        function->name = profile_string(profile, name, strlen(name));
    }
}
