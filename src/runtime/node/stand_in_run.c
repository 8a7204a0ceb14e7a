/* What jitscope does when it is started in Node's place. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/file.h>

#include "base/files/file.h"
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

/* Makes an empty file for V8, and says whether it may be used in those ways. */
static bool prepare_file(const char *path, int ways)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
    return fd >= 0 && access(path, ways) == 0;
}

static void add_flag(GStrvBuilder *flags, const char *name, const char *value)
{
    g_autofree char *flag = g_strconcat(name, "=", value, NULL);
    g_strv_builder_add(flags, flag);
}

static void add_map_flags(GStrvBuilder *flags, unsigned wishes)
{
    if (wishes & NODE_WANTS_ONLY_FUNCTIONS)
        g_strv_builder_add(flags, "--perf-basic-prof-only-functions");
    else
        g_strv_builder_add_many(flags, "--perf-basic-prof", "--no-perf-basic-prof-only-functions",
                                NULL);
}

static void add_dump_flags(GStrvBuilder *flags, const char *folder, enum node_program program,
                           const char *link)
{
    g_autofree char *dump = dump_path(folder, getpid());
    /* Node 26 aborts unless it can map its dump as code, which a noexec TMPDIR forbids. */
    if (!prepare_file(dump, R_OK | W_OK | X_OK) ||
        (program == NODE_BEFORE_22 && symlink(dump, link) < 0))
        return;
    g_strv_builder_add(flags, "--perf-prof");
    if (program == NODE_FROM_22)
        add_flag(flags, "--perf-prof-path", folder);
}

/* The other flags turn on V8's log, which goes to standard output unless it has a regular file. */
static bool add_log_flags(GStrvBuilder *flags, const char *folder)
{
    g_autofree char *path = log_path(folder, getpid());
    g_autoptr(GString) pattern = g_string_new(path);
    g_string_replace(pattern, "%", "%%", 0);
    add_flag(flags, "--logfile", pattern->str);
    g_strv_builder_add(flags, "--no-logfile-per-isolate");
    return prepare_file(path, R_OK | W_OK);
}

/* NULL if Node could not run quietly with them. */
static char **add_flags(char **argv, const char *folder, enum node_program program, unsigned wishes,
                        const char *link)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_add_many(all, argv[0], "--interpreted-frames-native-stack", NULL);
    if (!(wishes & NODE_WANTS_LOG) && !add_log_flags(all, folder))
        return NULL;
    /* The map is written line by line, so it has what a killed Node leaves out of its dump. */
    if (node_can_make_map())
        add_map_flags(all, wishes);
    if (!(wishes & NODE_WANTS_DUMP))
        add_dump_flags(all, folder, program, link);
    g_autofree char *preload = g_build_filename(folder, PRELOAD, NULL);
    add_flag(all, "--require", preload);
    g_strv_builder_addv(all, (const char **)argv + 1);
    return g_strv_builder_end(all);
}

/* Returns the arguments for the real Node, and may change the environment. */
static char **arrange(const char *folder, const char *node, char **argv, char ***environment)
{
    g_autofree char *preload = g_build_filename(folder, PRELOAD, NULL);
    g_autofree char *name = g_strdup_printf("jit-%d.dump", getpid());
    g_autofree char *link = g_canonicalize_filename(name, NULL);
    enum node_program program = node_program_at(node);
    struct stand_in_note note = {.wishes = node_wishes(argv, *environment)};
    note.added_flags = !(note.wishes & NODE_SHUNS_PRELOAD) && program != NOT_NODE;
    /* In this order, a recorder that is just ending finds the note and leaves the folder. */
    bool is_wanted = write_note(folder, note, link) && is_being_recorded(preload);
    char **arguments =
        is_wanted && note.added_flags ? add_flags(argv, folder, program, note.wishes, link) : NULL;
    /* Another user cannot tell whether we record. Its map, which the options ask for, will do. */
    is_wanted |= access(preload, R_OK) < 0 && errno == EACCES;
    bool keeps_options = arguments ? node_can_make_map()
                                   : is_wanted && !(note.wishes & NODE_SHUNS_FLAGS) &&
                                         node_our_options_are_safe(program);
    if (!keeps_options)
        *environment = node_remove_our_options(*environment);
    return arguments ?: g_strdupv(argv);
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
