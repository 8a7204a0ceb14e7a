/* PHP. We read a thread's PHP frames at the moment of each sample, with no setting. */
#include "base/containers/each.h"
#include "runtime/php/frames.h"
#include "runtime/script/splice.h"

extern const struct runtime_adapter adapter_php;

static const struct language php_language = {
    "PHP",
    PHP_MODULE,
    "use PHP 8.0 to 8.5, built without thread safety",
    .size = sizeof(struct interpreter),
    .read = php_frames_read,
};

static void *inspect_file(struct elf_image *file)
{
    return php_layout_read(file);
}

/* Opcache's JIT writes into shared memory. PCRE's, which PHP has too, does not. */
static bool is_jit_memory(const struct map_entry *entry)
{
    return g_str_has_prefix(entry->path, "/dev/zero") ||
           g_str_has_prefix(entry->path, "/anon_hugepage");
}

static void *mapped(G_GNUC_UNUSED void *shared, void *state, struct runtime_process *process,
                    const struct map_entry *entry, const struct mapping *mapping)
{
    struct interpreter *php = state;
    const struct php_layout *layout = php ? NULL : runtime_file_data(mapping, &adapter_php);
    if (layout) {
        php = interpreter_create(&php_language, process, mapping, &layout->base);
        g_autoptr(GArray) entries = maps_read(process->target.pid);
        FOR_EACH_IN (entries, struct map_entry, earlier)
            if (earlier->executable && is_jit_memory(earlier))
                php->jit_memory = (struct extent){earlier->start, earlier->end};
    } else if (php && is_jit_memory(entry)) {
        php->jit_memory = (struct extent){entry->start, entry->end};
    }
    return php;
}

/* The interpreter jumps to the JIT's code, which goes on in its frame. */
static enum unwind_step step(void *state, struct unwind_walk *walk)
{
    const struct interpreter *php = state;
    struct extent entry = php->layout->entry;
    struct frame_rule rule;
    struct registers caller;
    if (interpreter_is_entry(php, unwind_current(walk)) &&
        cfi_find_rule(elf_image_cfi(php->file), entry.start + (entry.end - entry.start) / 2,
                      &rule) &&
        unwind_apply_rule(walk, &rule, &caller) && unwind_follows_call(walk, caller.pc))
        return unwind_return_to(walk, &caller);
    return UNWIND_DECLINED;
}

const struct runtime_adapter adapter_php = {
    .name = "php",
    .inspect_file = inspect_file,
    .free_file_data = g_free,
    .mapped = mapped,
    .fork = interpreter_fork,
    .step = step,
    .script_reader = interpreter_reader,
    .splice = interpreter_splice,
    .finish = interpreter_finish,
};
