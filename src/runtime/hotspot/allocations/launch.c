#include "runtime/hotspot/allocations/launch.h"

#include <stdlib.h>

#include "base/files/file.h"
#include "runtime/hotspot/allocations/heap_sampler.h"

/* For a program in a JDK's bin folder; else NULL. */
static struct elf_image *open_library(const char *program)
{
    static const char *const folders[] = {"lib", "lib/amd64", "lib/aarch64", "jre/lib/amd64",
                                          "jre/lib/aarch64"};
    g_autofree char *real = realpath(program, NULL);
    g_autofree char *bin = g_path_get_dirname(real ?: program);
    g_autofree char *home = g_path_get_dirname(bin);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(home, folders[i], "server/libjvm.so", NULL);
        int fd = file_open_regular(path);
        if (fd >= 0)
            return elf_image_open(fd, path);
    }
    return NULL;
}

/* A shell, a shell's script such as mvn, or a program that loads a JVM itself. */
static bool may_start_java(const char *program)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(program, false, NULL);
    const char *bytes = file ? g_mapped_file_get_contents(file) : NULL;
    size_t size = bytes ? g_mapped_file_get_length(file) : 0;
    g_autofree char *first_line = g_strndup(size ? bytes : "", MIN(size, 128));
    return g_regex_match_simple("/(ba|da|z|k|a)?sh$", program, G_REGEX_RAW, 0) ||
           g_regex_match_simple("^#!.*[/ ](ba|da|z|k|a)?sh\\s", first_line, G_REGEX_RAW, 0) ||
           (size && (memmem(bytes, size, "libjvm.so", strlen("libjvm.so")) ||
                     memmem(bytes, size, "libjli.so", strlen("libjli.so"))));
}

/* Any word may be the program that counts, as after env or taskset. */
bool hotspot_will_sample_allocations(const struct runtime_launch *launch, GError **error)
{
    for (char **word = launch->arguments; *word; word++) {
        g_autofree char *program = g_find_program_in_path(*word);
        AUTO(elf_image) library = program ? open_library(program) : NULL;
        if (library)
            return heap_sampler_find_symbols(library, &(struct heap_sampler_symbols){0}, error);
        if (program && may_start_java(program))
            return true;
    }
    return false;
}
