#include "patch/file/assembler.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "base/auto.h"
#include "base/error.h"
#include "base/files/scratch.h"
#include "base/text.h"

#define SOURCE_NAME "edit.s"
#define OBJECT_NAME "edit.o"

enum {
    MOST_SECONDS = 20,
    LARGEST_OBJECT = 256 << 20,
    MOST_MEMORY = 1 << 30,
};

static void limit_child(G_GNUC_UNUSED void *context)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){LARGEST_OBJECT, LARGEST_OBJECT});
    setrlimit(RLIMIT_DATA, &(struct rlimit){MOST_MEMORY, MOST_MEMORY});
}

/* Its first complaint, under the name that the user knows the file by. */
static void explain(const char *complaints, const char *name, GError **error)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^[^:\n]*:(?:(\\d+):)? (?:Error|Warning|Fatal error): (.*)$",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, complaints, 0, &match)) {
        error_set(error, "%s: GNU as ran out of time or space; look for a runaway .rept or .fill",
                  name);
        return;
    }
    g_autofree char *line = g_match_info_fetch(match, 1), *cause = g_match_info_fetch(match, 2);
    g_autofree char *printable = text_printable(cause, strlen(cause));
    error_set(error, "%s%s%s: %s", name, *line ? ":" : "", line, printable);
}

static bool run_in(const char *folder, const struct arch *arch, const char *name, GError **error)
{
    const struct arch_editing *editing = arch_editing(arch);
    g_autofree char *program = g_find_program_in_path(editing->assembler);
    if (!program && arch == arch_host())
        program = g_find_program_in_path("as");
    if (!program)
        return error_set(error, "%s is not in PATH; install GNU binutils for %s",
                         arch == arch_host() ? "as" : editing->assembler, arch->name);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, program, "--keep-locals", name ? "--fatal-warnings" : "-Z",
                            "-o", OBJECT_NAME, SOURCE_NAME, NULL);
    g_strv_builder_addv(builder, (const char **)editing->assembler_options);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", true);
    g_autofree char *complaints = NULL;
    int status;
    if (!g_spawn_sync(folder, command, environment, G_SPAWN_STDOUT_TO_DEV_NULL, limit_child, NULL,
                      NULL, &complaints, &status, error))
        return false;
    if (status != 0 && name)
        explain(complaints, name, error);
    return status == 0 || !name;
}

GBytes *assembler_run(const struct arch *arch, const char *text, const char *name, GError **error)
{
    AUTO_CLEAR(scratch) scratch = {0};
    if (!scratch_create(&scratch, g_get_tmp_dir())) {
        error_set_errno(error, "GNU as needs a folder; set TMPDIR to one that you can write to");
        return NULL;
    }
    const char *folder = scratch.path;
    g_autofree char *source = g_build_filename(folder, SOURCE_NAME, NULL);
    g_autofree char *object = g_build_filename(folder, OBJECT_NAME, NULL);
    char *bytes = NULL;
    size_t size;
    if (g_file_set_contents_full(source, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error) &&
        run_in(folder, arch, name, error) && !g_file_get_contents(object, &bytes, &size, NULL))
        error_set(error, "GNU as wrote no object; see that %s has room", g_get_tmp_dir());
    return bytes ? g_bytes_new_take(bytes, size) : NULL;
}
