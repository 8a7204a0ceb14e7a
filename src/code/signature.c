#include "code/signature.h"

#include <fnmatch.h>
#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

enum {
    LONGEST_SIGNATURE = 1 << 16
};

struct output {
    GString *text;
    jmp_buf give_up;
};

/* Back references let a short name expand without bound. This demangler allocates nothing. */
static void append_output(const char *piece, size_t length, void *context)
{
    struct output *output = context;
    if (output->text->len + length > LONGEST_SIGNATURE)
        longjmp(output->give_up, 1);
    g_string_append_len(output->text, piece, length);
}

static bool demangle_into(struct output *output, const char *mangled)
{
    if (setjmp(output->give_up))
        return false;
    return cplus_demangle_v3_callback(mangled, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP,
                                      append_output, output);
}

static char *demangle(const char *linkage_name)
{
    g_autofree char *mangled = g_strndup(linkage_name, strcspn(linkage_name, "."));
    g_autoptr(GString) text = g_string_new(NULL);
    /* Rust's older names are valid C++ ones without parameters. */
    if (!demangle_into(&(struct output){.text = text}, mangled) || !strchr(text->str, '('))
        return NULL;
    return g_strdup(text->str);
}

char *signature_of(const char *name, const char *linkage_name)
{
    if (!linkage_name || !*linkage_name)
        return NULL;
    if (g_str_has_prefix(linkage_name, "_Z"))
        return demangle(linkage_name);
    g_autofree char *opening = g_strconcat(name, "(", NULL);
    return g_strdup(strstr(linkage_name, opening));
}

/* A part or a clone is a piece of its function; the others rename a whole static function. */
static const struct {
    const char *text;
    bool marks_part;
} suffixes[] = {
    {".cold", true},       {".part.", true},        {".isra.", true},      {".constprop.", true},
    {".localalias", true}, {".specialized.", true}, {".lto_priv.", false}, {".llvm.", false},
};

size_t signature_stem_length(const char *name)
{
    const char *dot = strchr(name, '.');
    for (size_t i = 0; dot && dot != name && i < G_N_ELEMENTS(suffixes); i++) {
        const char *suffix = suffixes[i].text;
        if (!g_str_has_prefix(dot, suffix))
            continue;
        char next = dot[strlen(suffix)];
        if (g_str_has_suffix(suffix, ".") ? g_ascii_isdigit(next) : !next || next == '.')
            return dot - name;
    }
    return strlen(name);
}

bool signature_is_of_part(const char *symbol)
{
    const char *rest = symbol + signature_stem_length(symbol);
    for (size_t i = 0; *rest && i < G_N_ELEMENTS(suffixes); i++)
        if (suffixes[i].marks_part && strstr(rest, suffixes[i].text))
            return true;
    return false;
}

bool signature_glob_matches(const char *pattern, const char *name)
{
    return g_str_equal(pattern, name) || fnmatch(pattern, name, 0) == 0;
}

char *signature_squeeze(const char *text)
{
    char *copy = g_strdup(text), *end = copy;
    for (; *text; text++)
        if (*text != ' ')
            *end++ = *text;
    *end = '\0';
    return copy;
}

static bool matches_with_parameters(const char *pattern, const char *signature)
{
    g_autofree char *wanted = signature_squeeze(pattern), *text = signature_squeeze(signature);
    if (g_str_has_suffix(text, ")const") && g_str_has_suffix(wanted, ")"))
        text[strlen(text) - strlen("const")] = '\0';
    g_autoptr(GString) glob = g_string_new(wanted);
    g_string_replace(glob, "[]", "\\[\\]", 0);
    return g_str_equal(wanted, text) || fnmatch(glob->str, text, 0) == 0;
}

/* Java's `Class::method` and `a/b/Class` stand for names with dots. */
static bool matches_as_java(const char *pattern, const char *name)
{
    if ((!strchr(pattern, '/') && !strstr(pattern, "::")) || strchr(pattern, ' ') ||
        !strchr(name, '.') || strpbrk(name, ":+/") || signature_stem_length(name) < strlen(name))
        return false;
    g_autoptr(GString) glob = g_string_new(pattern);
    bool names_method = g_string_replace(glob, "::", ".", 0) > 0;
    g_strdelimit(glob->str, "/", '.');
    g_autofree char *wider =
        names_method ? g_strconcat("*.", glob->str, NULL) : g_strconcat(glob->str, ".*", NULL);
    return signature_glob_matches(glob->str, name) || signature_glob_matches(wider, name);
}

bool signature_matches(const char *pattern, const char *name, const char *linkage_name)
{
    if (linkage_name && *linkage_name && g_str_equal(pattern, linkage_name))
        return true;
    if (!name)
        return false;
    if (signature_glob_matches(pattern, name) || matches_as_java(pattern, name))
        return true;
    g_autofree char *signature = strchr(pattern, '(') ? signature_of(name, linkage_name) : NULL;
    return signature && matches_with_parameters(pattern, signature);
}
