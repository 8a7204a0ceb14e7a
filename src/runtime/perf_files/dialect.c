#include "runtime/perf_files/dialect.h"

#include "runtime/runtime.h"

#include <string.h>

#define ENTRY(name) extern const struct dialect dialect_##name;
#include "dialects.inc"
#undef ENTRY

static const struct dialect *const dialects[] = {
#define ENTRY(name) &dialect_##name,
#include "dialects.inc"
#undef ENTRY
};

static const struct dialect plain = {.module = "JIT"};

static bool parse_as(const struct dialect *dialect, GString *text, struct code_label *label)
{
    label->dialect = dialect;
    return dialect->parse(text->str, text->str + text->len / 2 + 1, label);
}

struct code_label dialect_read(struct dialect_reader *reader, struct span name)
{
    if (!reader->text)
        reader->text = g_string_new(NULL);
    GString *text = g_string_truncate(reader->text, 0);
    g_string_append_len(text, name.start, name.length);
    g_string_append_c(text, '\0');
    g_string_append_len(text, name.start, name.length);

    struct code_label label = {0};
    if (reader->dialect && parse_as(reader->dialect, text, &label))
        return label;
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++) {
        if (parse_as(dialects[i], text, &label)) {
            reader->dialect = dialects[i];
            return label;
        }
    }
    return (struct code_label){
        .function.name = *text->str ? text->str : "(unnamed)", .kind = CODE_JIT, .dialect = &plain};
}

void dialect_reader_clear(struct dialect_reader *reader)
{
    if (reader->text)
        g_string_free(g_steal_pointer(&reader->text), true);
}

struct code *code_label_create_code(const struct code_label *label, uint64_t address, uint64_t size)
{
    struct code *code = code_create(label->kind, address, size);
    code_set_function(code, label->function);
    code->module = label->dialect->module;
    code->tier = label->tier;
    code->keeps_frame_pointer = label->keeps_frame_pointer;
    code->may_be_frameless = label->may_be_frameless;
    return code;
}

bool code_label_is_known(const struct code_label *label, const struct runtime_process *process)
{
    return g_strcmp0(label->dialect->module, process->module_read_directly) == 0;
}
