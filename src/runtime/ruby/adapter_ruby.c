/* CRuby. We read a thread's Ruby frames at the moment of each sample, with no flag. */

#include "runtime/ruby/frames.h"
#include "runtime/ruby/yjit.h"
#include "runtime/script/splice.h"

extern const struct runtime_adapter adapter_ruby;

static const struct language ruby_language = {
    "Ruby",
    RUBY_MODULE,
    "use Ruby 3.1 to 4.0, and from 3.3 on a build that has its symbols",
    .jit_distance = 4,
    .size = sizeof(struct interpreter),
    .read = ruby_frames_read,
};

static void *inspect_file(struct elf_image *file)
{
    return ruby_layout_read(file);
}

static void *mapped(G_GNUC_UNUSED void *shared, void *state, struct runtime_process *process,
                    G_GNUC_UNUSED const struct map_entry *entry, const struct mapping *mapping)
{
    const struct ruby_layout *layout = state ? NULL : runtime_file_data(mapping, &adapter_ruby);
    return layout ? interpreter_create(&ruby_language, process, mapping, &layout->base) : state;
}

const struct runtime_adapter adapter_ruby = {
    .name = "ruby",
    .inspect_file = inspect_file,
    .free_file_data = g_free,
    .mapped = mapped,
    .fork = interpreter_fork,
    .step = yjit_step,
    .script_reader = interpreter_reader,
    .splice = interpreter_splice,
    .finish = interpreter_finish,
};
