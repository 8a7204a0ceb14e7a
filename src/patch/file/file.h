/* The file that `dump` writes and `patch` reads. docs/editing.md describes it. */
#pragma once

#include "base/code_kind.h"
#include "patch/file/assembled.h"

/* Strings are printable and never NULL. */
struct patch_identity {
    const char *function;
    const char *signature; /* "" if the name says it all */
    const char *module;    /* a runtime, or the name of a native file without its folder */
    const char *tier;
    const char *architecture;
};

struct patch_file {
    char *name; /* for messages */
    struct patch_identity identity;
    struct assembled *original, *edited;
    GStringChunk *strings;
};

void patch_file_append_header(GString *text, const struct patch_identity *identity);
/* `original` is the assembly without its comments. */
void patch_file_append_trailer(GString *text, const char *original);

/* Without its code it has only its identity, and mistakes in the rest do not matter. */
struct patch_file *patch_file_read(const char *path, bool with_code, GError **error);
void patch_file_destroy(struct patch_file *file);

static inline bool patch_file_is_native(const struct patch_file *file)
{
    return g_str_equal(file->identity.tier, code_kind_name(CODE_NATIVE));
}

/* Sets an error about a line of the file, and returns false. */
bool patch_file_refuse(const struct patch_file *file, uint32_t line, GError **error,
                       const char *format, ...) G_GNUC_PRINTF(4, 5);

DEFINE_AUTO(patch_file, patch_file_destroy)
