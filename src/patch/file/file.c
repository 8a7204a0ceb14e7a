#include "patch/file/file.h"

#include <string.h>
#include <zlib.h>

#include "base/error.h"
#include "base/files/text_file.h"
#include "base/text.h"

#define VERSION_KEY "jitscope-patch"
#define ORIGINAL_KEY "original"

enum {
    VERSION = 1,
    TRAILER_WIDTH = 84,
    LARGEST_TEXT = 64 << 20,
};

static const struct {
    const char *key;
    size_t member;
    bool is_optional;
} keys[] = {
    {"function", offsetof(struct patch_identity, function), false},
    {"signature", offsetof(struct patch_identity, signature), true},
    {"module", offsetof(struct patch_identity, module), true},
    {"tier", offsetof(struct patch_identity, tier), true},
    {"architecture", offsetof(struct patch_identity, architecture), false},
};

#define VALUE_OF(identity, index) G_STRUCT_MEMBER(const char *, identity, keys[index].member)

void patch_file_append_header(GString *text, const struct patch_identity *identity)
{
    g_string_append_printf(text, "# " VERSION_KEY ": %d\n", VERSION);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (*VALUE_OF(identity, i))
            g_string_append_printf(text, "# %s: %s\n", keys[i].key, VALUE_OF(identity, i));
}

void patch_file_append_trailer(GString *text, const char *original)
{
    uLongf size = compressBound(strlen(original));
    g_autofree uint8_t *packed = g_malloc(size);
    compress2(packed, &size, (const uint8_t *)original, strlen(original), Z_BEST_COMPRESSION);
    g_autofree char *encoded = g_base64_encode(packed, size);
    g_string_append(text,
                    "\n# The code as it was, by which patch sees what you changed. Keep it.\n");
    for (size_t at = 0, length = strlen(encoded); at < length; at += TRAILER_WIDTH)
        g_string_append_printf(text, "# " ORIGINAL_KEY ": %.*s\n", TRAILER_WIDTH, encoded + at);
}

bool patch_file_refuse(const struct patch_file *file, uint32_t line, GError **error,
                       const char *format, ...)
{
    g_autofree char *reason = TEXT_FROM_ARGUMENTS(format);
    return error_set(error, "%s:%u: %s", file->name, line, reason);
}

/* A web page may have given it no-break spaces. */
static char *read_text(const char *path, GError **error)
{
    g_autoptr(GBytes) content = text_file_read(path, error);
    if (!content)
        return NULL;
    size_t size;
    const char *bytes = g_bytes_get_data(content, &size);
    if (size == 0 || size > LARGEST_TEXT || memchr(bytes, 0, size)) {
        error_set(error, "%s is not from 'jitscope dump': it is %s", path,
                  size ? "not text, or far too long" : "empty");
        return NULL;
    }
    g_autofree char *text = g_utf8_make_valid(bytes, size);
    g_auto(GStrv) pieces = g_strsplit(text, "\u00a0", 0);
    return g_strjoinv(" ", pieces);
}

/* What follows "# KEY:" in a line that has been stripped, or NULL. */
static const char *value_in(const char *line, const char *key)
{
    if (*line != '#')
        return NULL;
    line += 1 + strspn(line + 1, " \t");
    if (g_ascii_strncasecmp(line, key, strlen(key)) != 0 || line[strlen(key)] != ':')
        return NULL;
    line += strlen(key) + 1;
    return line + strspn(line, " \t");
}

static const char *first_value(char **lines, const char *key)
{
    const char *value = NULL;
    for (; *lines && !value; lines++)
        value = value_in(*lines, key);
    return value;
}

static bool read_header(struct patch_file *file, char **lines, GError **error)
{
    const char *version = first_value(lines, VERSION_KEY);
    if (!version)
        return error_set(error,
                         "%s is not from 'jitscope dump': it has no line '# " VERSION_KEY ": %d'",
                         file->name, VERSION);
    if (!g_ascii_string_to_unsigned(version, 10, VERSION, VERSION, NULL, NULL))
        return error_set(error,
                         "%s is not in version %d of the format; dump the function again, "
                         "or use a newer jitscope",
                         file->name, VERSION);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *value = first_value(lines, keys[i].key) ?: "";
        if (!*value && !keys[i].is_optional)
            return error_set(error, "%s has lost its line '# %s:'; dump the function again",
                             file->name, keys[i].key);
        g_autofree char *printable = text_printable(value, strlen(value));
        VALUE_OF(&file->identity, i) = g_string_chunk_insert(file->strings, printable);
    }
    return true;
}

static char *read_trailer(char **lines)
{
    g_autoptr(GString) encoded = g_string_new(NULL);
    /* A comment of the user's may start with the same word. */
    for (; *lines; lines++) {
        const char *value = value_in(*lines, ORIGINAL_KEY);
        if (value && !strpbrk(value, " \t") && (encoded->len || g_str_has_prefix(value, "eN")))
            g_string_append(encoded, value);
    }
    size_t size;
    g_autofree uint8_t *packed = g_base64_decode(encoded->str, &size);
    for (uLongf room = 1 << 16; room <= LARGEST_TEXT; room *= 4) {
        g_autofree char *text = g_malloc0(room + 1);
        int result = uncompress((uint8_t *)text, &(uLongf){room}, packed, size);
        if (result != Z_BUF_ERROR)
            return result == Z_OK ? g_steal_pointer(&text) : NULL;
    }
    return NULL;
}

struct patch_file *patch_file_read(const char *path, bool with_code, GError **error)
{
    g_autofree char *text = read_text(path, error);
    if (!text)
        return NULL;
    AUTO(patch_file) file = g_new0(struct patch_file, 1);
    file->name = text_printable(path, strlen(path));
    file->strings = g_string_chunk_new(256);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line; line++)
        g_strstrip(*line);
    if (!read_header(file, lines, error))
        return NULL;
    if (!with_code)
        return g_steal_pointer(&file);

    const struct arch *arch = arch_host();
    if (g_strcmp0(file->identity.architecture, arch->name) != 0 || !arch_editing(arch)) {
        error_set(error, "%s holds code for %s, which cannot be edited on this machine", file->name,
                  file->identity.architecture);
        return NULL;
    }
    g_autofree char *original = read_trailer(lines);
    if (!original) {
        error_set(error,
                  "%s: the '# " ORIGINAL_KEY ":' lines at its end are damaged or gone; "
                  "copy them from a new dump",
                  file->name);
        return NULL;
    }
    g_autofree char *original_name = g_strconcat("the original in ", file->name, NULL);
    file->edited = assembled_create(arch, text, file->name, error);
    file->original = file->edited ? assembled_create(arch, original, original_name, error) : NULL;
    return file->original ? g_steal_pointer(&file) : NULL;
}

void patch_file_destroy(struct patch_file *file)
{
    g_clear_pointer(&file->original, assembled_destroy);
    g_clear_pointer(&file->edited, assembled_destroy);
    g_string_chunk_free(file->strings);
    g_free(file->name);
    g_free(file);
}
