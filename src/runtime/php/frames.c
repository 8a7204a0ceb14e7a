#include "runtime/php/frames.h"

#include <elf.h>

#include "base/binary/bytes.h"
#include "base/containers/each.h"
#include "runtime/script/objects.h"

/* What all versions share, in bytes. */
enum {
    FRAME_INSTRUCTION = 0, /* of a zend_execute_data */
    FRAME_FUNCTION = 24,
    FRAME_FLAGS = 40,
    FRAME_CALLER = 48,

    FUNCTION_NAME = 8,
    FUNCTION_CLASS = 16,
    FUNCTION_SIZE = 184, /* has the fields that we read */
    CLASS_NAME = 8,
    STRING_TYPE = 4,
    STRING_LENGTH = 16,
    STRING_BYTES = 24,
    INSTRUCTION_LINE = 24,
    INSTRUCTION_SIZE = 32,
};

enum {
    IS_FIRST = 1 << 17,
    NATIVE_FUNCTION = 1,
    TYPE_STRING = 6,
    MOST_FRAMES = 1 << 16,
    INSTRUCTION_REGISTER_X86_64 = 15,
    INSTRUCTION_REGISTER_AARCH64 = 28,
};

static char *read_string(const struct target *target, uint64_t address)
{
    g_autoptr(GBytes) header = object_read_bytes(target, address, STRING_BYTES);
    if ((object_field(cursor_of(header), STRING_TYPE, 1) & 15) != TYPE_STRING)
        return NULL;
    return object_read_text(target, address + STRING_BYTES,
                            object_word(cursor_of(header), STRING_LENGTH));
}

static char *read_name(const struct target *target, struct cursor function)
{
    uint64_t string = object_word(function, FUNCTION_NAME),
             class = object_word(function, FUNCTION_CLASS);
    g_autofree char *name = string ? read_string(target, string) : g_strdup("{main}");
    g_autofree char *class_name =
        string && class ? read_string(target, object_read_word(target, class + CLASS_NAME)) : NULL;
    /* Since 8.4 a closure's name repeats its file and line. */
    if (name && g_str_has_prefix(name, "{closure:"))
        g_strlcpy(name, "{closure}", strlen(name) + 1);
    return name && class_name ? g_strconcat(class_name, "::", name, NULL) : g_steal_pointer(&name);
}

static struct code *read_function(const struct interpreter *php, struct cursor function)
{
    const struct php_layout *layout = php_layout_of(php);
    g_autofree char *name = read_name(&php->target, function);
    g_autofree char *file = read_string(&php->target, object_word(function, layout->function_file));
    uint64_t length = object_field(function, layout->function_length, sizeof(uint32_t));
    g_autoptr(GBytes) instructions =
        object_read_bytes(&php->target, object_word(function, layout->function_instructions),
                          length * INSTRUCTION_SIZE);
    if (!name || !file)
        return NULL;
    struct code *code = script_function_create(
        PHP_MODULE, name, file, object_field(function, layout->function_line, sizeof(uint32_t)),
        length);
    struct cursor rest = cursor_of(instructions);
    for (uint32_t i = 0; cursor_left(&rest); i++)
        script_function_mark_line(code, i,
                                  object_field(cursor_slice(&rest, INSTRUCTION_SIZE),
                                               INSTRUCTION_LINE, sizeof(uint32_t)));
    return code;
}

/* Each closure has a copy of its function, so one is known by the address of its instructions. */
static uint32_t identify(struct interpreter *php, struct cursor function)
{
    const struct php_layout *layout = php_layout_of(php);
    uint64_t address = object_word(function, layout->function_instructions);
    uint32_t hash = id_table_hash(object_word(function, FUNCTION_NAME),
                                  object_word(function, layout->function_file));
    hash = id_table_hash(object_word(function, FUNCTION_CLASS) ^ hash,
                         object_word(function, layout->function_line));
    hash = id_table_hash(hash, object_field(function, layout->function_length, sizeof(uint32_t)));
    return script_functions_find(php->functions, address, hash)
               ?: script_functions_add(php->functions, address, hash, read_function(php, function));
}

static uint64_t position_of(const struct interpreter *php, struct cursor function,
                            uint64_t instruction)
{
    const struct php_layout *layout = php_layout_of(php);
    uint64_t index =
        (instruction - object_word(function, layout->function_instructions)) / INSTRUCTION_SIZE;
    return index < object_field(function, layout->function_length, sizeof(uint32_t))
               ? index
               : SCRIPT_NO_POSITION;
}

/* Each frame's `anchor` is for now its instruction, and its `function` an index into the set. */
static bool list_frames(const struct interpreter *php, GArray *frames, struct object_set *functions)
{
    const struct php_layout *layout = php_layout_of(php);
    struct frame_window window = {0};
    uint64_t address =
        object_read_word(&php->target, php->bias + layout->globals + layout->innermost_frame);
    for (size_t left = MOST_FRAMES; address && left > 0; left--) {
        struct cursor frame = frame_window_read(&window, &php->target, address);
        if (cursor_left(&frame) < FRAME_CALLER + sizeof address)
            return false;
        address = object_word(frame, FRAME_CALLER);
        uint64_t function = object_word(frame, FRAME_FUNCTION);
        if (!function)
            continue;
        struct script_frame added = {
            object_word(frame, FRAME_INSTRUCTION), object_set_add(functions, function),
            .is_first = object_field(frame, FRAME_FLAGS, sizeof(uint32_t)) & IS_FIRST};
        g_array_append_val(frames, added);
    }
    return !address;
}

/* The interpreter keeps it in a register, and stores it only before it calls out. */
static uint64_t running_instruction(const struct script_stack *stack)
{
    uint64_t instruction = 0;
    registers_get(stack->registers,
                  arch_host()->elf_machine == EM_X86_64 ? INSTRUCTION_REGISTER_X86_64
                                                        : INSTRUCTION_REGISTER_AARCH64,
                  &instruction);
    return instruction;
}

bool php_frames_read(struct interpreter *php, const struct script_stack *stack, GArray *frames)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct script_frame));
    AUTO_CLEAR(object_set) functions = {0};
    if (!list_frames(php, all, &functions))
        return false;
    object_set_read(&functions, &php->target, FUNCTION_SIZE);
    FOR_EACH_IN (all, struct script_frame, frame) {
        struct cursor function = object_set_copy(&functions, frame->function);
        if (object_field(function, 0, 1) == NATIVE_FUNCTION) {
            /* A fiber starts with one that has no name. The frames beyond are on another stack. */
            if (!object_word(function, FUNCTION_NAME))
                break;
            continue;
        }
        uint64_t running = frames->len ? SCRIPT_NO_POSITION
                                       : position_of(php, function, running_instruction(stack));
        struct script_frame shown = {
            .function = identify(php, function),
            .position =
                running != SCRIPT_NO_POSITION ? running : position_of(php, function, frame->anchor),
            .is_first = frame->is_first,
        };
        if (shown.function == SCRIPT_NO_FUNCTION)
            return false;
        g_array_append_val(frames, shown);
    }
    return true;
}
