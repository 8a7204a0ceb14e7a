#include "view/report/scope.h"

/* What precedes the last "." or "::" that lies outside brackets; or NULL. */
static char *enclosing(const char *name, bool has_dots)
{
    const char *end = NULL;
    int depth = 0;
    for (const char *next = name; *next && (depth || *next != ' '); next++) {
        depth += strchr("<([{", *next) ? 1 : depth && strchr(">)]}", *next) ? -1 : 0;
        if (!depth && (g_str_has_prefix(next, "::") || (*next == '.' && has_dots)))
            end = next;
    }
    return end > name ? g_strndup(name, end - name) : NULL;
}

static bool is_native(const struct frame *frame)
{
    return frame->kind == CODE_NATIVE || frame->kind == CODE_KERNEL;
}

char *scope_class_of(const struct profile *profile, const struct frame *frame)
{
    const char *name = profile_function(profile, frame->function)->name;
    return frame->kind == CODE_CLASS ? g_strdup(name)
                                     : enclosing(name, !is_native(frame)) ?: g_strdup("[no class]");
}

static char *package_of_script(const struct profile *profile, const char *path)
{
    static const char *const shelves[] = {"node_modules/", "-packages/", "/gems/", "vendor/"};
    for (size_t i = 0; i < G_N_ELEMENTS(shelves); i++) {
        const char *name = g_strrstr(path, shelves[i]);
        if (!name)
            continue;
        name += strlen(shelves[i]);
        size_t length = strcspn(name, "/");
        bool has_vendor = (*name == '@' || *shelves[i] == 'v') && name[length];
        return g_strndup(name, length + (has_vendor ? 1 + strcspn(name + length + 1, "/") : 0));
    }
    return g_strdup(profile_relative_path(path, profile->info.directory));
}

/* `net/http.(*conn).serve` */
static char *package_in_go(const char *name)
{
    g_autofree char *plain = g_strndup(name, strcspn(name, "[("));
    const char *dot = strchr(strrchr(plain, '/') ?: plain, '.');
    return dot ? g_strndup(plain, dot - plain) : NULL;
}

char *scope_package_of(const struct profile *profile, const struct frame *frame)
{
    const struct profile_function *function = profile_function(profile, frame->function);
    const struct profile_code *code = profile_code(profile, frame->code);
    const char *module = profile_module(profile, code->module)->path;
    if (code->flags & PROFILE_CODE_ACTIVITY)
        return g_strdup(function->name);
    if (function->is_script && *function->file)
        return package_of_script(profile, function->file);
    char *package = NULL;
    if (g_str_has_suffix(function->file, ".go")) {
        package = package_in_go(function->name);
    } else if (!is_native(frame) && frame->kind != CODE_STUB) {
        g_autofree char *class = scope_class_of(profile, frame);
        package = enclosing(class, true);
    }
    return package
               ?: g_strdup_printf("[%s]", *module == '/'              ? basename(module)
                                          : *module && *module != '[' ? module
                                                                      : "no package");
}
