#include "import/perf_data/frames.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "code/kernel_image.h"
#include "unwind/site.h"

#define KERNEL_MAPPING "[kernel.kallsyms]"

void perf_data_kernel_init(struct perf_data_kernel *kernel)
{
    *kernel = (struct perf_data_kernel){.running = kernel_image_create(),
                                        .nameless = code_create(CODE_KERNEL, 0, 0)};
    code_set_function(kernel->nameless, (struct function_name){.name = "[kernel]"});
    kernel->nameless->module = "[kernel]";
    kernel->nameless->is_complete = true;
}

void perf_data_kernel_clear(struct perf_data_kernel *kernel)
{
    image_release(kernel->running);
    image_release(kernel->nameless);
}

/* 0 if there is none, or we may not see it. */
static uint64_t running_address(const char *symbol)
{
    FILE *list = fopen("/proc/kallsyms", "re");
    if (!list)
        return 0;
    g_autofree char *ending = g_strdup_printf(" %s\n", symbol);
    uint64_t address = 0;
    for (char line[1024]; fgets(line, sizeof line, list);) {
        if (g_str_has_suffix(line, ending)) {
            address = g_ascii_strtoull(line, NULL, 16);
            break;
        }
    }
    fclose(list);
    return address;
}

/* The kernel moves at each boot. perf names a symbol in the path, and its address as offset. */
void perf_data_kernel_map(struct perf_data_kernel *kernel, const struct perf_data_head *head,
                          const struct map_entry *entry)
{
    struct utsname here;
    if (kernel->end || !g_str_has_prefix(entry->path, KERNEL_MAPPING) || !entry->file_offset ||
        uname(&here) < 0 || !g_str_equal(here.release, head->kernel_release))
        return;
    uint64_t address = running_address(entry->path + strlen(KERNEL_MAPPING));
    kernel->is_running = address != 0;
    kernel->shift = address - entry->file_offset;
    kernel->start = entry->start;
    kernel->end = entry->end;
}

static void add_kernel_frame(struct perf_data_kernel *kernel, GArray *frames, uint64_t address)
{
    kernel->was_sampled = true;
    /* Modules move on their own. */
    bool has_name = kernel->is_running &&
                    (!kernel->shift || (address >= kernel->start && address < kernel->end));
    struct unwind_frame frame = {.image = &kernel->nameless->image};
    if (has_name)
        frame = (struct unwind_frame){kernel->running,
                                      .address = address + kernel->shift - (frames->len > 0)};
    if (has_name || frames->len == 0 ||
        g_array_index(frames, struct unwind_frame, frames->len - 1).image != frame.image)
        g_array_append_val(frames, frame);
}

/* Returns the part of the chain that is the user's. */
static struct cursor add_kernel_frames(struct perf_data_kernel *kernel, GArray *frames,
                                       const struct perf_sample *sample)
{
    struct cursor chain = sample->chain;
    if (!sample->is_in_user)
        add_kernel_frame(kernel, frames, sample->address);
    for (size_t seen = 0; cursor_left(&chain) > 0;) {
        uint64_t address = cursor_u64(&chain);
        if (address == (uint64_t)PERF_CONTEXT_USER)
            break;
        if (address < (uint64_t)PERF_CONTEXT_MAX && !sample->is_in_user &&
            (seen++ > 0 || address != sample->address))
            add_kernel_frame(kernel, frames, address);
    }
    return chain;
}

/* Returns whether any code is mapped there. */
static bool add_user_frame(struct unwind_walk *walk, uint64_t pc)
{
    uint64_t address = pc - walk->is_return;
    struct place place;
    bool is_mapped = site_locate(walk, address, &place);
    if (!is_mapped)
        place = (struct place){&address_space_unknown(walk->space, 0)->image, 0};
    struct unwind_frame frame = {place.image, place.address, .pc = pc};
    g_array_append_val(walk->frames, frame);
    return is_mapped;
}

/* The kernel follows frame pointers until one leads nowhere, so a chain often ends in rubbish. */
static bool follow_chain(struct unwind_walk *walk, struct cursor chain)
{
    size_t sound = 1;
    for (; cursor_left(&chain) > 0; walk->is_return = walk->frames->len > 0) {
        uint64_t pc = cursor_u64(&chain);
        if (pc < (uint64_t)PERF_CONTEXT_MAX && add_user_frame(walk, pc))
            sound = walk->frames->len;
    }
    g_array_set_size(walk->frames, MIN(sound, walk->frames->len));
    walk->is_return = sound > 1;
    return walk->frames->len > 0 && walk->arch && elf_image_of(unwind_current(walk)->image) &&
           site_of_frame(walk)->rule.type == RULE_ROOT;
}

static bool load_user_state(struct unwind_walk *walk, const struct perf_sample *sample,
                            const struct perf_event_attr *attribute)
{
    if (!walk->arch || !attribute->sample_stack_user ||
        !perf_sample_registers(sample, attribute, walk->arch, &walk->registers))
        return false;
    walk->stack =
        (struct stack_copy){.bytes = sample->stack.next, .size = cursor_left(&sample->stack)};
    return registers_get(&walk->registers, walk->arch->stack_pointer, &walk->stack.start);
}

struct sink_stack perf_data_find_frames(struct unwind_walk *walk, struct perf_data_kernel *kernel,
                                        const struct perf_sample *sample,
                                        const struct perf_event_attr *attribute)
{
    g_autoptr(GArray) inner = g_array_new(false, false, sizeof(struct unwind_frame));
    struct cursor chain = add_kernel_frames(kernel, inner, sample);
    GArray *frames = g_array_set_size(walk->frames, 0);
    bool is_whole =
        load_user_state(walk, sample, attribute) ? unwind_stack(walk) : follow_chain(walk, chain);
    if (frames->len == 0 && sample->is_in_user)
        add_user_frame(walk, sample->address);
    /* If the user's part was asked for and is not there, the thread is the kernel's own. */
    if (frames->len == 0)
        is_whole = cursor_left(&sample->chain) > 0 &&
                   (!attribute->exclude_callchain_user ||
                    (attribute->sample_stack_user && !cursor_left(&sample->registers)));
    g_array_prepend_vals(frames, inner->data, inner->len);
    return (struct sink_stack){frames, inner->len, is_whole, walk->space};
}
