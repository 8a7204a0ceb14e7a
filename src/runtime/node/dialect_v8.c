/*
 * V8's names: `JS:*parse /app/lib/a.js:12:5`, `Builtin:ArrayMap`, `RegExp:a+b`,
 * `JS:wasm-function[3]-3-turbofan`.
 */
#include <string.h>

#include "runtime/perf_files/dialect.h"

struct tier {
    const char *mark, *name;
    enum code_kind kind;
};

static const struct tier script_tiers[] = {
    {"~", "interpreted", CODE_INTERPRETED},
    {"^", "baseline", CODE_BASELINE},
    {"+", "maglev", CODE_OPTIMIZED},
    {"*", "optimized", CODE_OPTIMIZED},
};

static const struct tier wasm_tiers[] = {
    {"-liftoff", "wasm-liftoff", CODE_WASM},
    {"-turbofan", "wasm-turbofan", CODE_WASM},
};

/* Cuts `separator` and a number off the end. */
static bool cut_number(char *text, char separator, uint32_t *number)
{
    char *mark = strrchr(text, separator);
    if (!mark || !mark[1] || mark[1 + strspn(mark + 1, "0123456789")])
        return false;
    *number = g_ascii_strtoull(mark + 1, NULL, 10);
    *mark = '\0';
    return true;
}

/* Both a name and a path may hold spaces, so look for what a path starts with. */
static char *find_space_before_file(char *text)
{
    const char *const starts[] = {" file://", " node:", " /", " ./"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        char *space = strstr(text, starts[i]);
        if (space)
            return space;
    }
    return strrchr(text, ' ');
}

/* ES modules are known by their URLs. */
static char *url_to_path(char *file)
{
    const char *scheme = "file://";
    if (!g_str_has_prefix(file, scheme))
        return file;
    g_autofree char *path = g_uri_unescape_string(file + strlen(scheme), NULL);
    return path ? memcpy(file, path, strlen(path) + 1) : file;
}

/* `scratch` has room for the text. */
static void parse_script(char *text, char *scratch, struct function_name *function)
{
    size_t room = strlen(text) + 1;
    uint32_t column = 0;
    if (cut_number(text, ':', &column) && !cut_number(text, ':', &function->line)) {
        function->line = column;
        column = 0;
    }
    char *space = find_space_before_file(text);
    if (space) {
        *space = '\0';
        function->file = url_to_path(space + 1);
    }
    function->name = *text ? text : "(anonymous)";
    function->is_script = true;
    /* Only the column tells two closures with one name and line apart. */
    if (column && g_snprintf(scratch, room, "%s:%u:%u", text, function->line, column) > 0)
        function->linkage_name = scratch;
}

static void parse_function(char *text, char *scratch, struct code_label *label)
{
    /* An `o` marks code that is entered in the middle of a loop. */
    char *mark = text + (text[0] == 'o' && (text[1] == '*' || text[1] == '+'));
    for (const struct tier *tier = script_tiers; tier < (&script_tiers)[1]; tier++) {
        if (*mark == *tier->mark) {
            label->kind = tier->kind;
            label->tier = tier->name;
            /* They are given by their offsets in the bytecode. */
            label->has_wrong_lines = tier->kind == CODE_BASELINE;
            /* A prime marks code that is specialised to one closure. */
            parse_script(mark + 1 + (mark[1] == '\''), scratch, &label->function);
            return;
        }
    }
    label->function.name = text;
    for (const struct tier *tier = wasm_tiers; tier < (&wasm_tiers)[1]; tier++) {
        if (g_str_has_suffix(text, tier->mark)) {
            label->kind = tier->kind;
            label->tier = tier->name;
            text[strlen(text) - strlen(tier->mark)] = '\0';
            cut_number(text, '-', &(uint32_t){0}); /* its index */
            return;
        }
    }
    /* Without a mark, it is a function that V8 will never optimise, or a wrapper for wasm. */
    bool has_position = strchr(text, ' ') && g_ascii_isdigit(text[strlen(text) - 1]);
    label->kind = has_position ? CODE_INTERPRETED : CODE_STUB;
    if (has_position)
        parse_script(text, scratch, &label->function);
}

static bool has_tag(const char *name, const char *const *tags)
{
    for (; *tags; tags++)
        if (g_str_has_prefix(name, *tags))
            return true;
    return false;
}

static bool parse(char *name, char *scratch, struct code_label *label)
{
    static const char *const functions[] = {
        "JS:", "Eval:", "Script:", "Function:", "LazyCompile:", "InterpretedFunction:", NULL};
    static const char *const builtins[] = {
        "Builtin:", "BytecodeHandler:", "Stub:", "Handler:", NULL};
    char *colon = strchr(name, ':');
    if (!colon || !colon[1] || colon[1] == ':') /* C++, perhaps: Function::call */
        return false;
    if (has_tag(name, functions)) {
        parse_function(colon + 1, scratch, label);
    } else if (has_tag(name, builtins)) {
        label->function.name = name;
        label->kind = CODE_STUB;
        label->tier = "builtin";
    } else if (has_tag(name, (const char *[]){"RegExp:", "RegExp.", NULL})) {
        label->function.name = name;
        label->kind = CODE_REGEXP;
    } else {
        return false;
    }
    label->keeps_frame_pointer = true;
    return true;
}

/* Only optimised code has an unwind table, and all code keeps a frame pointer. */
const struct dialect dialect_v8 = {
    .module = "V8",
    .has_useless_cfi = true,
    .repeats_loads = true,
    .garbles_file_names = true,
    .parse = parse,
};
