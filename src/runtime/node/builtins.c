#include "runtime/node/builtins.h"

static const char copy_module[] = "V8's second mapping";

void builtins_cover_copies(const struct builtins *builtins, struct runtime_process *process)
{
    struct address_space *space = &process->space;
    for (const struct range *range = range_map_next(space->mappings->map, 0); range;
         range = range_map_next(space->mappings->map, range->end)) {
        const struct mapping *mapping = range->value;
        if (mapping->elf != builtins->engine || mapping->bias == builtins->bias ||
            range_map_next(space->codes->map, range->start) !=
                range_map_next(space->codes->map, range->end))
            continue;
        /* Only frames in code are offered to us. This is not published, as no frame stays in it. */
        AUTO(code) cover = code_create(CODE_STUB, range->start, range->end - range->start);
        code_set_function(cover, (struct function_name){.name = "V8's builtins"});
        cover->module = copy_module;
        cover->keeps_frame_pointer = true;
        address_space_place(space, range->start, range->end, cover);
    }
}

void builtins_redirect(const struct builtins *builtins, struct unwind_walk *walk)
{
    struct unwind_frame *frame = unwind_current(walk);
    if (code_of(frame->image)->module != copy_module)
        return;
    const struct mapping *copy = address_space_mapping(walk->space, frame->address);
    if (!copy || copy->elf != builtins->engine)
        return;
    uint64_t shift = builtins->bias - copy->bias;
    struct place place;
    if (address_space_find(walk->space, frame->address + shift, &place)) {
        frame->image = place.image;
        frame->address = place.address;
        frame->pc += shift;
    }
}
