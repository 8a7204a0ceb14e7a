#include "runtime/hotspot/frames/frames.h"

#include "unwind/site.h"

const struct hotspot_frames *hotspot_frames_for(const struct arch *arch)
{
    const struct hotspot_frames *all[] = {&hotspot_frames_x86_64, &hotspot_frames_aarch64};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i]->arch == arch)
            return all[i];
    return NULL;
}

bool hotspot_find_caller(const struct hotspot_frames *frames, struct hotspot_search *search)
{
    const struct hotspot_blob *blob = search->blob;
    if (blob->header.compile_id)
        return frames->leave_method(search);
    if (hotspot_blob_is_interpreter(blob))
        return frames->leave_interpreter(search);
    return blob->type == HOTSPOT_ADAPTER ? frames->leave_adapter(search)
                                         : frames->leave_stub(search);
}

uint64_t hotspot_register(const struct hotspot_search *search, unsigned number)
{
    uint64_t value = 0;
    registers_get(&search->walk->registers, number, &value);
    return value;
}

bool hotspot_propose_sized(struct hotspot_search *search, bool is_certain)
{
    struct hotspot_link link = hotspot_link_at(search->sp + search->blob->header.frame_size);
    link.is_certain = is_certain;
    return search->blob->header.frame_size >= 16 && search->propose(search, link);
}

bool hotspot_propose_traced(struct hotspot_search *search)
{
    const struct frame_rule *rule = &site_of_frame(search->walk)->rule;
    uint64_t base = hotspot_register(search, rule->cfa_register);
    if (rule->type != RULE_OFFSETS || !base)
        return false;
    struct hotspot_link link = {.sp = base + rule->cfa_offset};
    if (rule->return_register == NO_REGISTER)
        link.pc_slot = link.sp + rule->return_offset;
    else
        link.pc = hotspot_register(search, rule->return_register);
    for (unsigned i = 0; i < rule->saved_count; i++)
        if (rule->saved_register[i] == search->walk->arch->frame_pointer)
            link.fp_slot = link.sp + rule->saved_offset[i];
    return search->propose(search, link);
}
