#include "unwind/site.h"

#include "code/go/rule.h"

/* A program's entry code has no caller, but the dynamic loader's does not say so. */
enum {
    ENTRY_CODE_SIZE = 64
};

enum {
    CALL_NOT_CHECKED,
    CALL_ABSENT,
    CALL_PRESENT
};

bool site_locate(struct unwind_walk *walk, uint64_t address, struct place *place)
{
    if (address_space_find_again(walk->space, address, place))
        return true;
    if (walk->hooks.discover) {
        walk->hooks.discover(walk->hooks.context, address);
        if (address_space_find(walk->space, address, place))
            return true;
    }
    if (!address_space_mapping(walk->space, address))
        return false;
    *place = (struct place){&address_space_unknown(walk->space, address)->image, address};
    return true;
}

struct cfi *site_table(struct image *image)
{
    return code_of(image) ? code_of(image)->cfi : elf_image_cfi(elf_image_of(image));
}

/* For code without a table. Other files, such as a runtime's add-ons, need keep no frame pointer.
 */
static enum site_origin origin_without_table(const struct address_space *space, struct image *image)
{
    const struct code *code = code_of(image);
    const struct elf_image *elf = elf_image_of(image);
    if (code && code->kind != CODE_UNKNOWN)
        return code->keeps_frame_pointer ? SITE_VOUCHED : SITE_TRACED;
    /* Where the kernel gives the vDSO no tables, it builds it with frame pointers. */
    if (elf && g_str_equal(elf->path, "[vdso]"))
        return SITE_VOUCHED;
    bool may_be_runtimes = elf ? elf == space->runtime_file : space->keeps_frame_pointer;
    return may_be_runtimes ? SITE_PRESUMED : SITE_TRACED;
}

/* A coroutine's first function returns to an address that was put there by hand, after no call. */
static bool is_planted(struct unwind_walk *walk, const struct unwind_frame *frame, bool has_table)
{
    struct elf_image *elf = elf_image_of(frame->image);
    uint8_t before[ARCH_LONGEST_CALL];
    if (!walk->is_return || !elf || elf == walk->space->runtime_file ||
        elf_image_read(elf, frame->address + 1 - sizeof before, before, sizeof before) !=
            sizeof before ||
        walk->arch->ends_in_call(before))
        return false;
    return !has_table || elf_image_function_start(elf, frame->address) !=
                             elf_image_function_start(elf, frame->address + 1);
}

static bool find_exact_rule(struct unwind_walk *walk, const struct unwind_frame *frame,
                            struct frame_rule *rule)
{
    const struct arch *arch = walk->arch;
    struct elf_image *elf = elf_image_of(frame->image);
    struct trace_request request = {address_space_instructions(walk->space), .pc = frame->pc};
    if (elf && go_rule_find(elf_image_go(elf), arch, frame->address, rule))
        return true;
    bool has_table = cfi_find_rule(site_table(frame->image), frame->address, rule);
    if (!has_table) {
        address_space_note_damage(walk->space, frame->image, site_table(frame->image));
        if (elf && arch->find_standard_rule(&request, rule))
            return true;
    }
    bool is_entry =
        !has_table && elf && elf->entry && frame->address - elf->entry < ENTRY_CODE_SIZE;
    if (is_entry || is_planted(walk, frame, has_table)) {
        *rule = (struct frame_rule){.type = RULE_ROOT, .is_planted = !is_entry};
        return true;
    }
    if (has_table && arch->correct_rule && rule->type == RULE_OFFSETS && !walk->is_return)
        arch->correct_rule(&request, rule);
    return has_table;
}

static enum site_origin find_rule(struct unwind_walk *walk, const struct unwind_frame *frame,
                                  struct frame_rule *rule)
{
    struct code *code = code_of(frame->image);
    if (code)
        code_complete(code, target_memory(walk->space->target));
    if (find_exact_rule(walk, frame, rule))
        return code && rule->type != RULE_ROOT ? SITE_DESCRIBED : SITE_TABLE;

    enum site_origin origin = origin_without_table(walk->space, frame->image);
    bool is_vouched = origin != SITE_TRACED;
    struct trace_request request = {
        .code = address_space_instructions(walk->space),
        .pc = frame->pc,
        .keeps_frame_pointer = is_vouched && !(code && code->may_be_frameless),
    };
    bool has_made_call = request.keeps_frame_pointer && walk->is_return;
    bool traced = !has_made_call && walk->arch->trace_frame(&request, rule);
    if (!is_vouched)
        return SITE_TRACED;
    if (!traced)
        *rule = walk->arch->frame_pointer_rule;
    return rule->cfa_register == walk->arch->frame_pointer ? origin : SITE_VOUCHED;
}

const struct image_site *site_of_frame(struct unwind_walk *walk)
{
    const struct unwind_frame *frame = unwind_current(walk);
    struct image_site *site = image_site(frame->image, frame->address, walk->is_return);
    if (site->origin == SITE_NEW)
        site->origin = find_rule(walk, frame, &site->rule);
    return site;
}

void site_read_call(const struct address_space *space, uint64_t return_address,
                    uint8_t bytes[ARCH_LONGEST_CALL])
{
    /* A call may be the first instruction of a function, with nothing readable before it. */
    const struct code *code = address_space_code(space, return_address - 1);
    const struct mapping *mapping = address_space_mapping(space, return_address - 1);
    size_t size = ARCH_LONGEST_CALL;
    if (code)
        size = MIN(size, return_address - code->address);
    else if (mapping && !address_space_mapping(space, return_address - size))
        size = MIN(size, return_address - mapping->start);
    memset(bytes, 0, ARCH_LONGEST_CALL);
    memory_read(address_space_instructions(space), return_address - size,
                bytes + ARCH_LONGEST_CALL - size, size);
}

bool unwind_follows_call(struct unwind_walk *walk, uint64_t address)
{
    struct place place;
    if (!address_space_mapping(walk->space, address - 1) || !site_locate(walk, address - 1, &place))
        return false;
    struct image_site *site = image_site(place.image, place.address, true);
    if (site->follows_call == CALL_NOT_CHECKED) {
        uint8_t bytes[ARCH_LONGEST_CALL];
        site_read_call(walk->space, address, bytes);
        site->follows_call = walk->arch->ends_in_call(bytes) ? CALL_PRESENT : CALL_ABSENT;
    }
    return site->follows_call == CALL_PRESENT;
}
