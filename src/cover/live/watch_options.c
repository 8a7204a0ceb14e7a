#include "cover/live/watch_options.h"

#include <fnmatch.h>

/* The link of a file that was deleted ends in a remark. */
bool watch_options_is_program(const struct target *target, const char *path)
{
    g_autofree char *program = target_link(target, "exe");
    return program && g_str_has_prefix(program, path) &&
           (!program[strlen(path)] || program[strlen(path)] == ' ');
}

bool watch_options_take_file(const struct watch_options *options, const struct target *target,
                             const char *path, GHashTable *used)
{
    g_autofree char *name = g_path_get_basename(path);
    bool wants = !options->skips_program && watch_options_is_program(target, path);
    for (const char *const *pattern = options->libraries; pattern && *pattern; pattern++) {
        g_autofree char *versioned = g_strconcat(*pattern, ".*", NULL);
        if (fnmatch(*pattern, name, 0) && fnmatch(versioned, name, 0) && fnmatch(*pattern, path, 0))
            continue;
        if (used)
            g_hash_table_add(used, (char *)*pattern);
        wants = true;
    }
    return wants;
}
