#include "runtime/script/interpreter.h"

#include "base/containers/each.h"
#include "base/lock.h"
#include "code/elf/frames.h"
#include "runtime/script/excerpts.h"

enum {
    FEW_ATTEMPTS = 100,
    MOST_THREADS = 1 << 14,
    USUAL_DEPTH = 64,
};

static struct extent find_function(struct elf_image *file, const GArray *extents, const char *name)
{
    uint64_t address;
    struct extent extent;
    return elf_image_find_symbol(file, name, true, &address) &&
                   elf_find_extent(extents, address, &extent)
               ? extent
               : (struct extent){0};
}

bool interpreter_find_entry(struct interpreter_layout *layout, struct elf_image *file,
                            const char *name)
{
    g_autoptr(GArray) extents = elf_unwind_extents(file->elf);
    g_autofree char *cold_name = g_strconcat(name, ".cold", NULL);
    layout->entry = find_function(file, extents, name);
    layout->cold_entry = find_function(file, extents, cold_name);
    return layout->entry.end;
}

/* A script is the number of the first function that was new in it, and then the frames. */
static bool read_script(struct script_reader *reader, const struct script_stack *stack,
                        GByteArray *script)
{
    struct interpreter *interpreter = (struct interpreter *)reader;
    g_autoptr(GArray) frames =
        g_array_sized_new(false, false, sizeof(struct script_frame), USUAL_DEPTH);
    interpreter->attempts++;
    uint64_t first_new = script_functions_next(interpreter->functions);
    if (!interpreter->language->read(interpreter, stack, frames) || frames->len == 0) {
        script_functions_doubt(interpreter->functions, first_new);
        return false;
    }
    interpreter->successes++;
    g_byte_array_append(script, (uint8_t *)&first_new, sizeof first_new);
    g_byte_array_append(script, (uint8_t *)frames->data, frames->len * sizeof(struct script_frame));
    return true;
}

static void disown(struct script_reader *reader, struct cursor script)
{
    if (cursor_left(&script))
        script_functions_doubt(((struct interpreter *)reader)->functions, cursor_u64(&script));
}

static void clear(void *state)
{
    struct interpreter *interpreter = state;
    script_functions_destroy(interpreter->functions);
    g_hash_table_unref(interpreter->threads);
    g_mutex_clear(&interpreter->lock);
    image_release(interpreter->file);
}

static void begin(struct interpreter *interpreter, struct runtime_process *process)
{
    target_refresh(&process->target); /* it may have entered a namespace since it began */
    interpreter->process = process;
    interpreter->target = process->target;
    interpreter->functions = script_functions_create();
    interpreter->excerpts = script_excerpts_create();
    interpreter->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_mutex_init(&interpreter->lock);
    image_retain(interpreter->file);
    uint8_t byte;
    if (!target_read(&process->target, interpreter->bias + interpreter->layout->entry.start, &byte,
                     1) &&
        errno != ESRCH && errno != EFAULT)
        interpreter->refusal = errno;
    interpreter->is_read &= !interpreter->refusal;
}

void *interpreter_create(const struct language *language, struct runtime_process *process,
                         const struct mapping *mapping, const struct interpreter_layout *layout)
{
    struct interpreter *interpreter = g_atomic_rc_box_alloc0(language->size);
    *interpreter = (struct interpreter){{read_script, disown, .clear = clear},
                                        language,
                                        mapping->elf,
                                        layout,
                                        .bias = mapping->bias,
                                        .is_read = layout->is_known};
    begin(interpreter, process);
    return interpreter;
}

void *interpreter_fork(void *state, struct runtime_process *child)
{
    const struct interpreter *parent = state;
    struct interpreter *interpreter = g_atomic_rc_box_alloc0(parent->language->size);
    *interpreter = (struct interpreter){parent->reader,
                                        parent->language,
                                        parent->file,
                                        parent->layout,
                                        .bias = parent->bias,
                                        .jit_memory = parent->jit_memory,
                                        .is_read = parent->is_read,
                                        .is_fork = true};
    memcpy(interpreter + 1, parent + 1, parent->language->size - sizeof *parent);
    begin(interpreter, child);
    return interpreter;
}

struct interpreter_thread interpreter_recall(struct interpreter *interpreter, pid_t tid)
{
    AUTO_LOCK(&interpreter->lock);
    const struct interpreter_thread *thread =
        g_hash_table_lookup(interpreter->threads, GINT_TO_POINTER(tid));
    return thread ? *thread : (struct interpreter_thread){0};
}

void interpreter_remember(struct interpreter *interpreter, pid_t tid,
                          struct interpreter_thread thread)
{
    AUTO_LOCK(&interpreter->lock);
    if (g_hash_table_size(interpreter->threads) >= MOST_THREADS)
        g_hash_table_remove_all(interpreter->threads);
    g_hash_table_insert(interpreter->threads, GINT_TO_POINTER(tid),
                        g_memdup2(&thread, sizeof thread));
}

static bool is_within(struct extent extent, uint64_t address)
{
    return address >= extent.start && address < extent.end;
}

bool interpreter_is_entry(const struct interpreter *interpreter, const struct unwind_frame *frame)
{
    if (frame->image != &interpreter->file->image)
        return is_within(interpreter->jit_memory, frame->pc);
    return is_within(interpreter->layout->entry, frame->address) ||
           is_within(interpreter->layout->cold_entry, frame->address);
}

struct script_reader *interpreter_reader(void *state, const GArray *frames)
{
    struct interpreter *interpreter = state;
    FOR_EACH_IN (frames, struct unwind_frame, frame) {
        if (interpreter_is_entry(interpreter, frame)) {
            interpreter->was_sampled = true;
            return interpreter->is_read ? &interpreter->reader : NULL;
        }
    }
    return NULL;
}

char *interpreter_find_obstacle(const struct interpreter *interpreter)
{
    const struct interpreter_layout *layout = interpreter->layout;
    if (interpreter->is_fork || (!interpreter->was_sampled && layout->entry.end))
        return NULL;
    if (interpreter->refusal)
        return g_strdup_printf("we may not read its memory (%s)", g_strerror(interpreter->refusal));
    if (!layout->is_known || (interpreter->attempts > FEW_ATTEMPTS && !interpreter->successes))
        return g_strdup_printf("jitscope does not know the layout of this %s %u.%u",
                               interpreter->language->name, layout->major, layout->minor);
    return NULL;
}

void interpreter_finish(void *state, G_GNUC_UNUSED enum runtime_end end)
{
    struct interpreter *interpreter = state;
    g_autofree char *obstacle =
        interpreter->language->cure ? interpreter_find_obstacle(interpreter) : NULL;
    if (obstacle)
        runtime_warn(interpreter->process->host, "%s's functions are not shown, because %s; %s",
                     interpreter->language->name, obstacle,
                     interpreter->refusal ? "run jitscope as root or with CAP_SYS_PTRACE"
                                          : interpreter->language->cure);
    script_excerpts_destroy(interpreter->excerpts);
    script_reader_release(&interpreter->reader);
}
