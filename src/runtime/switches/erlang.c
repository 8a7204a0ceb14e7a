#include "runtime/switches/erlang.h"

#include <glob.h>

#include "runtime/perf_files/dialect.h"

extern const struct dialect dialect_erlang;

static bool writes_maps(const char *emulator)
{
    static const char name[] = "/perf-%i.map";
    g_autoptr(GMappedFile) file = g_mapped_file_new(emulator, false, NULL);
    return file && g_mapped_file_get_length(file) > 0 &&
           memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), name,
                  strlen(name));
}

/* `erl` and `escript` lie in bin/ or erts-VERSION/bin/. The other commands call those in PATH. */
bool erlang_has_jit(const struct runtime_launch *launch)
{
    bool is_direct = g_regex_match_simple("/(erl|escript)$", launch->program, G_REGEX_RAW, 0);
    g_autofree char *command =
        is_direct ? g_strdup(launch->program) : g_find_program_in_path("erl");
    g_autofree char *path = command ? realpath(command, NULL) : NULL;
    if (!path || g_environ_getenv(launch->environment, "ESCRIPT_EMULATOR"))
        return false;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *pattern = g_strconcat(folder, "/{.,../erts-*/bin}/beam.smp", NULL);
    glob_t found;
    bool has_jit = glob(pattern, GLOB_BRACE, NULL, &found) == 0;
    for (size_t i = 0; has_jit && i < found.gl_pathc; i++)
        has_jit = writes_maps(found.gl_pathv[i]);
    globfree(&found);
    return has_jit;
}

bool erlang_is_root(const struct unwind_walk *walk)
{
    uint64_t pointer;
    return code_of(unwind_current(walk)->image)->module == dialect_erlang.module &&
           walk->is_return &&
           registers_get(&walk->registers, walk->arch->frame_pointer, &pointer) && !pointer;
}
