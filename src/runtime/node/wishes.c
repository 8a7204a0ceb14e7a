#include "runtime/node/wishes.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files/file.h"

static const struct {
    const char *pattern;
    unsigned wishes;
} options[] = {
    {"--perf-basic-prof-only-functions", NODE_WANTS_MAP | NODE_WANTS_ONLY_FUNCTIONS},
    {"--perf-basic-prof", NODE_WANTS_MAP | NODE_WANTS_LOG},
    {"--perf-prof", NODE_WANTS_DUMP | NODE_WANTS_LOG},
    {"--perf-prof-path*", NODE_WANTS_DUMP},
    {"--perf-prof-delete-file", NODE_WANTS_DUMP},
    {"--prof", NODE_WANTS_LOG},
    {"--prof-cpp", NODE_WANTS_LOG},
    {"--log*", NODE_WANTS_LOG},
    {"--*permission", NODE_SHUNS_PRELOAD},
    {"--experimental-policy*", NODE_SHUNS_PRELOAD},
    {"--experimental-*config-file*", NODE_SHUNS_PRELOAD},
    {"--test", NODE_SHUNS_PRELOAD},
    {"--watch*", NODE_SHUNS_PRELOAD},
    {"--run*", NODE_SHUNS_PRELOAD},
    {"--prof-process", NODE_SHUNS_PRELOAD},
    {"--inspect-brk*", NODE_SHUNS_PRELOAD},
    {"inspect", NODE_SHUNS_PRELOAD},
    {"-v", NODE_SHUNS_PRELOAD},
    {"--version", NODE_SHUNS_PRELOAD},
    {"-h", NODE_SHUNS_PRELOAD},
    {"--help", NODE_SHUNS_PRELOAD},
    {"--v8-options", NODE_SHUNS_PRELOAD},
    {"--completion-bash", NODE_SHUNS_PRELOAD},
    {"--snapshot-blob*", NODE_SHUNS_PRELOAD | NODE_SHUNS_FLAGS},
    {"--build-snapshot*", NODE_SHUNS_PRELOAD | NODE_SHUNS_FLAGS},
    {"--experimental-sea-config*", NODE_SHUNS_PRELOAD | NODE_SHUNS_FLAGS},
    {"--build-sea*", NODE_SHUNS_PRELOAD | NODE_SHUNS_FLAGS},
};

static unsigned wishes_of_word(const char *word)
{
    g_autofree char *plain = g_strdelimit(g_strdup(word), "_", '-');
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (g_pattern_match_simple(options[i].pattern, plain))
            return options[i].wishes;
    return 0;
}

/* We do not know which options take a value, so this may read on into the script's own. */
static unsigned wishes_of_arguments(char **words)
{
    unsigned wishes = 0;
    for (bool may_be_value = false; *words && !g_str_equal(*words, "--"); words++) {
        wishes |= wishes_of_word(*words);
        bool is_option = **words == '-';
        if (!is_option && !may_be_value)
            break;
        may_be_value = is_option && !strchr(*words, '=');
    }
    return wishes;
}

/* NULL if nothing else is in it. */
static char *options_of_user(char **environment)
{
    const char *all = g_environ_getenv(environment, "NODE_OPTIONS");
    if (!all || g_str_equal(all, NODE_OUR_OPTIONS))
        return NULL;
    GString *rest = g_string_new(all);
    if (!g_string_replace(rest, NODE_OUR_OPTIONS " ", "", 1))
        g_string_replace(rest, NODE_OUR_OPTIONS, "", 1);
    return g_string_free(rest, false);
}

unsigned node_wishes(char **arguments, char **environment)
{
    unsigned wishes = arguments && *arguments ? wishes_of_arguments(arguments + 1) : 0;
    g_autofree char *text = options_of_user(environment);
    g_auto(GStrv) words = g_strsplit_set(text ? text : "", " \"", 0);
    for (char **word = words; *word; word++)
        wishes |= wishes_of_word(*word);
    return wishes;
}

bool node_can_make_map(void)
{
    g_autofree char *map = g_strdup_printf("/tmp/perf-%d.map", getpid());
    /* An earlier process with this pid, perhaps another user's, may have left one. */
    struct stat left;
    if (lstat(map, &left) == 0)
        return S_ISREG(left.st_mode) && left.st_uid == geteuid() && access(map, W_OK) == 0;
    AUTO_CLOSE int trial = open(map, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return trial >= 0 && unlink(map) == 0;
}

bool node_our_options_are_safe(enum node_program program)
{
    return node_can_make_map() && (program == NODE_BEFORE_22 || access(".", W_OK) == 0);
}

char **node_add_our_options(char **environment)
{
    g_autofree char *users = options_of_user(environment);
    g_autofree char *all = g_strjoin(" ", NODE_OUR_OPTIONS, users, NULL);
    return g_environ_setenv(environment, "NODE_OPTIONS", all, true);
}

char **node_remove_our_options(char **environment)
{
    g_autofree char *users = options_of_user(environment);
    return users ? g_environ_setenv(environment, "NODE_OPTIONS", users, true)
                 : g_environ_unsetenv(environment, "NODE_OPTIONS");
}
