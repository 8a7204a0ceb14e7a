/* What jitscope does when it is started in Node's place. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/file.h>

#include "base/file.h"
#include "runtime/node/stand_in.h"
#include "runtime/node/stand_in_folder.h"
#include "runtime/node/wishes.h"

/* The folder of the link that we were started by, or NULL if it is no such link. */
static char *find_own_folder(void)
{
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    if (!started_as || !g_str_has_suffix(started_as, "node"))
        return NULL;
    /* The program may have made links of its own to what it found in PATH. */
    g_autofree char *path = g_canonicalize_filename(started_as, NULL);
    for (int depth = 0; path && depth < 8; depth++) {
        g_autofree char *parent = g_path_get_dirname(path);
        g_autofree char *folder = g_path_get_dirname(parent);
        g_autofree char *preload = g_build_filename(folder, PRELOAD, NULL);
        /* A tool that changes user may start us while it still has root's rights. */
        if (access(preload, R_OK) == 0 ||
            (errno == EACCES && g_str_has_suffix(path, "/node/" LINK)))
            return g_steal_pointer(&folder);
        g_autofree char *next = g_file_read_link(path, NULL);
        g_free(path);
        path = next ? g_canonicalize_filename(next, parent) : NULL;
    }
    return NULL;
}

/* The one that would have run without us. */
static char *find_real_node(const char *folder)
{
    if (g_getenv(NODE_VARIABLE))
        return g_strdup(g_getenv(NODE_VARIABLE));
    g_auto(GStrv) places = g_strsplit(g_getenv("PATH") ? g_getenv("PATH") : "", ":", 0);
    g_autofree char *bin = g_build_filename(folder, "bin", NULL);
    bool is_past_us = false;
    for (char **place = places; *place; place++) {
        g_autofree char *path = g_build_filename(**place ? *place : ".", "node", NULL);
        if (is_past_us && access(path, X_OK) == 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            !file_same(path, "/proc/self/exe"))
            return g_steal_pointer(&path);
        is_past_us |= g_str_equal(*place, bin);
    }
    g_autofree char *usual = g_build_filename(folder, USUAL_NODE, NULL);
    return g_file_read_link(usual, NULL);
}

static bool is_being_recorded(const char *preload)
{
    AUTO_CLOSE int fd = open(preload, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

static bool write_note(const char *folder, struct stand_in_note note, const char *link)
{
    g_autofree char *path = note_path(folder, getpid());
    g_autofree char *text = g_strdup_printf("%u\n%d\n%s", note.wishes, note.added_flags, link);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

static char **add_flags(char **argv, unsigned wishes, bool has_dump, const char *preload)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_add_many(all, argv[0], "--interpreted-frames-native-stack", NULL);
    if (wishes & NODE_WANTS_ONLY_FUNCTIONS)
        g_strv_builder_add(all, "--perf-basic-prof-only-functions");
    else /* The map is written line by line, so it has what a killed Node leaves out of its dump. */
        g_strv_builder_add_many(all, "--perf-basic-prof", "--no-perf-basic-prof-only-functions",
                                NULL);
    if (has_dump)
        g_strv_builder_add(all, "--perf-prof");
    /* These flags turn on V8's log. "+" sends it to a file with no name. */
    if (!(wishes & NODE_WANTS_LOG))
        g_strv_builder_add_many(all, "--logfile=+", "--no-logfile-per-isolate", NULL);
    g_autofree char *require = g_strconcat("--require=", preload, NULL);
    g_strv_builder_add(all, require);
    g_strv_builder_addv(all, (const char **)argv + 1);
    return g_strv_builder_end(all);
}

/* Returns the arguments for the real Node, and may change the environment. */
static char **arrange(const char *folder, const char *node, char **argv, char ***environment)
{
    g_autofree char *preload = g_build_filename(folder, PRELOAD, NULL);
    g_autofree char *name = g_strdup_printf("jit-%d.dump", getpid());
    g_autofree char *link = g_canonicalize_filename(name, NULL);
    struct stand_in_note note = {.wishes = node_wishes(argv, *environment)};
    note.added_flags = !(note.wishes & NODE_SHUNS_PRELOAD) && stand_in_is_node(node);
    bool is_wanted = is_being_recorded(preload) && write_note(folder, note, link);
    if (is_wanted && note.added_flags) {
        g_autofree char *dump = dump_path(folder, getpid());
        bool has_dump = !(note.wishes & NODE_WANTS_DUMP) && symlink(dump, name) == 0;
        return add_flags(argv, note.wishes, has_dump, preload);
    }
    /* Another user cannot tell whether we record. Its map, which the options ask for, will do. */
    is_wanted |= access(preload, R_OK) < 0 && errno == EACCES;
    if (!is_wanted || note.wishes & NODE_SHUNS_FLAGS || access(".", W_OK) < 0)
        *environment = node_remove_our_options(*environment);
    return g_strdupv(argv);
}

void stand_in_run(char **argv)
{
    g_autofree char *folder = argv[0] ? find_own_folder() : NULL;
    g_autofree char *node = folder ? find_real_node(folder) : NULL;
    if (!node)
        return;
    char **environment = g_environ_unsetenv(g_get_environ(), NODE_VARIABLE);
    char **arguments = arrange(folder, node, argv, &environment);
    execvpe(node, arguments, environment);
    fprintf(stderr, "jitscope: cannot run %s: %s\n", node, g_strerror(errno));
    _exit(127);
}
