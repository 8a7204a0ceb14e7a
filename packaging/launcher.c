/*
 * bin/jitscope of the release archive. It is static, and starts the real program with the archive's
 * own loader and libraries. It changes no variable, so what jitscope launches inherits nothing of
 * it.
 */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/files/own_program.h"

enum {
    CANNOT_EXECUTE = 126
};

static char *beside(const char *own, const char *name)
{
    char *path;
    if (asprintf(&path, "%.*s/../" ARCHIVE_FOLDER "%s", (int)(strrchr(own, '/') - own), own, name) <
        0)
        err(CANNOT_EXECUTE, "cannot start");
    return path;
}

int main(int argc, char **argv)
{
    char own[PATH_MAX];
    /* Files can be read and exported where there is no /proc. */
    if (!realpath("/proc/self/exe", own) && !realpath((const char *)getauxval(AT_EXECFN), own))
        err(CANNOT_EXECUTE, "cannot find its own file");
    /* The loader would part a list of folders at these. */
    if (strpbrk(own, ":;"))
        errx(CANNOT_EXECUTE, "cannot run from a path with ':' or ';' in it; move %s", own);
    char *loader[] = {beside(own, "/" ARCHIVE_LOADER), "--inhibit-cache", "--library-path",
                      beside(own, ""), beside(own, "/" ARCHIVE_PROGRAM)};
    size_t count = sizeof loader / sizeof *loader;
    char **words = calloc(count + argc + 1, sizeof *words);
    if (words) {
        memcpy(words, loader, sizeof loader);
        memcpy(words + count, argv + 1, argc * sizeof *argv);
        execv(*words, words);
    }
    err(CANNOT_EXECUTE,
        "cannot run %s; keep the archive's folders together, and link to bin/jitscope", *loader);
}
