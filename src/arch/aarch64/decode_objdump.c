/* Text for SVE and whatever else Capstone lacks, from one run of GNU objdump. */
#include <glib/gstdio.h>
#include <string.h>

#include "arch/aarch64/decode.h"

/* Debian and Fedora give this name to the one for AArch64, on every host. */
static char *find_objdump(void)
{
    char *path = g_find_program_in_path("aarch64-linux-gnu-objdump");
    return path ? path : g_find_program_in_path("objdump");
}

static char *run_objdump(const GArray *words)
{
    g_autofree char *program = find_objdump(), *path = NULL;
    int fd = program ? g_file_open_tmp("jitscope-XXXXXX", &path, NULL) : -1;
    if (fd < 0)
        return NULL;
    char *command[] = {program, "-Dz", "-bbinary", "-maarch64", "--no-show-raw-insn", path, NULL};
    char *output = NULL;
    ssize_t size = (ssize_t)words->len * A64_SIZE;
    if (write(fd, words->data, size) == size)
        g_spawn_sync(NULL, command, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output, NULL,
                     NULL, NULL);
    close(fd);
    g_unlink(path);
    return output;
}

/* A line reads "OFFSET:\tMNEMONIC\tOPERANDS", and may end in a comment. */
static void take_line(char *line, const GArray *words, GHashTable *texts)
{
    char *text;
    uint64_t index = g_ascii_strtoull(line, &text, 16) / A64_SIZE;
    if (!g_str_has_prefix(text, ":\t") || index >= words->len)
        return;
    text = g_strdelimit(text + 2, "\t", ' ');
    char *comment = strstr(text, "//");
    if (comment)
        *comment = '\0';
    if (g_ascii_isalpha(*text) && g_str_is_ascii(text))
        g_hash_table_insert(texts, GUINT_TO_POINTER(g_array_index(words, uint32_t, index)),
                            g_strdup(g_strchomp(text)));
}

void aarch64_format_rare(GHashTable *texts)
{
    g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint32_t));
    GHashTableIter all;
    g_hash_table_iter_init(&all, texts);
    for (void *key; g_hash_table_iter_next(&all, &key, NULL);)
        g_array_append_vals(words, &(uint32_t){GPOINTER_TO_UINT(key)}, 1);

    g_autofree char *output = run_objdump(words);
    for (char *rest = output, *line; (line = strsep(&rest, "\n"));)
        take_line(line, words, texts);
}
