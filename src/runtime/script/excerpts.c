#include "runtime/script/excerpts.h"

#include "base/containers/id_table.h"

enum {
    EXCERPT_SIZE = 1024,
    LONGEST_INSTRUCTION = 15,
    MOST_EXCERPTS = 1 << 14,
};

struct script_excerpts {
    struct id_table indexes; /* by address and function, from 1 */
    GPtrArray *codes;
};

struct script_excerpts *script_excerpts_create(void)
{
    struct script_excerpts *excerpts = g_new0(struct script_excerpts, 1);
    excerpts->codes = g_ptr_array_new_with_free_func(image_release);
    return excerpts;
}

void script_excerpts_destroy(struct script_excerpts *excerpts)
{
    id_table_clear(&excerpts->indexes);
    g_ptr_array_unref(excerpts->codes);
    g_free(excerpts);
}

static const uint8_t *bytes_at(const struct code *code, uint64_t address)
{
    return (const uint8_t *)g_bytes_get_data(code->bytes, NULL) + (address - code->address);
}

static struct code *create(const struct code *window, uint64_t start, const struct code *function)
{
    uint64_t end = window->address + g_bytes_get_size(window->bytes);
    struct code *code =
        code_create(CODE_JIT, start, MIN(end - start, EXCERPT_SIZE + LONGEST_INSTRUCTION));
    code_set_function(code, function->function);
    code->module = function->module;
    code->bytes = g_bytes_new(bytes_at(window, start), code->size);
    code->is_complete = true;
    code_add_note(code, NOTE_LABEL, 0, 0,
                  "a block of the JIT's memory; only sampled instructions are known to be this "
                  "function's");
    return code;
}

/* A JIT goes on writing into its blocks. */
static bool is_current(const struct code *excerpt, const struct code *window, uint64_t pc)
{
    uint64_t end =
        MIN(excerpt->address + excerpt->size, window->address + g_bytes_get_size(window->bytes));
    return pc < end && memcmp(bytes_at(excerpt, pc), bytes_at(window, pc),
                              MIN(end - pc, LONGEST_INSTRUCTION)) == 0;
}

bool script_excerpts_name(struct script_excerpts *excerpts, struct address_space *space,
                          struct unwind_frame *frame, const struct code *function, uint32_t number)
{
    const struct code *window = code_of(frame->image);
    if (!window->bytes || frame->pc - window->address >= g_bytes_get_size(window->bytes))
        return false;
    if (excerpts->codes->len >= MOST_EXCERPTS) {
        g_ptr_array_extend_and_steal(space->displaced, excerpts->codes);
        excerpts->codes = g_ptr_array_new_with_free_func(image_release);
        id_table_clear(&excerpts->indexes);
    }
    uint64_t start = MAX(frame->pc - frame->pc % EXCERPT_SIZE, window->address);
    uint32_t *index = id_table_slot(&excerpts->indexes, start, number);
    if (!*index || !is_current(excerpts->codes->pdata[*index - 1], window, frame->pc)) {
        g_ptr_array_add(excerpts->codes, create(window, start, function));
        *index = excerpts->codes->len;
    }
    frame->image = excerpts->codes->pdata[*index - 1];
    return true;
}
