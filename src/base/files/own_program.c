#include "base/files/own_program.h"

#include <glib.h>
#include <locale.h>
#include <stdbool.h>
#include <sys/auxv.h>

#define OWN_FILE "/proc/self/exe"

/* The kernel gives a loader's address only if it did not run the loader as the program itself. */
char *own_program_archive_folder(void)
{
    g_autofree char *loader = getauxval(AT_BASE) ? NULL : g_file_read_link(OWN_FILE, NULL);
    return loader && g_str_has_suffix(loader, ARCHIVE_FOLDER "/" ARCHIVE_LOADER)
               ? g_path_get_dirname(loader)
               : NULL;
}

char *own_program_path(void)
{
    g_autofree char *folder = own_program_archive_folder();
    return folder ? g_build_filename(folder, "../../bin/jitscope", NULL) : g_strdup(OWN_FILE);
}

void own_program_use_utf8(void)
{
    g_autofree char *folder = own_program_archive_folder();
    g_autofree char *users = g_strdup(g_getenv("LOCPATH"));
    if (folder)
        g_setenv("LOCPATH", folder, true);
    setlocale(LC_CTYPE, "C.UTF-8");
    if (users)
        g_setenv("LOCPATH", users, true);
    else
        g_unsetenv("LOCPATH");
}
