#include "view/listing/listing.h"

#include "arch/arch.h"
#include "base/containers/search.h"
#include "profile/streams.h"
#include "view/counts.h"
#include "view/listing/words.h"

struct builder {
    struct listing *listing;
    const struct profile_code *code;
    const struct listing_hit *hits;
    size_t hit_count;
    struct disasm *disasm; /* NULL if there is nothing to decode */
};

static const struct profile_location *place_of(const struct builder *builder, size_t hit)
{
    return profile_location(builder->listing->profile, builder->hits[hit].location);
}

static const char *why_no_bytes(const struct builder *builder)
{
    const struct profile_code *code = builder->code;
    if (code->kind == CODE_KERNEL)
        return "the kernel's code is not recorded";
    if (code->kind == CODE_INTERPRETED)
        return "it was interpreted, so it has no machine code of its own";
    if (code->kind == CODE_UNKNOWN)
        return "nothing says where this code starts or ends";
    if ((!builder->listing->profile->info.requested_hz &&
         !builder->listing->profile->events->len) ||
        builder->listing->samples)
        return "its bytes could not be had (perf maps and stacks hold none); 'jitscope record' "
               "reads them from the running program";
    if (code->flags & PROFILE_CODE_GENERATED)
        return "a recording keeps only the code that was sampled; 'jitscope code --disassemble -- "
               "COMMAND' shows all of it";
    return "no sample was taken in its own instructions, so the recording does not keep them";
}

static struct disasm *disassemble(const struct builder *builder)
{
    const struct profile_code *code = builder->code;
    size_t size = 0;
    const uint8_t *bytes = code->bytes ? g_bytes_get_data(code->bytes, &size) : NULL;
    /* The bytes of an interpreted function, if any, are a trampoline that is the same for all. */
    bool is_idle_trampoline =
        code->kind == CODE_INTERPRETED && builder->hit_count > 0 && !builder->listing->samples;
    if (size == 0 || is_idle_trampoline) {
        builder->listing->missing = why_no_bytes(builder);
        return NULL;
    }
    const struct arch *arch = arch_named(builder->listing->profile->info.architecture);
    if (!arch || !arch->instruction_set) {
        builder->listing->missing = "there is no disassembler for its architecture";
        return NULL;
    }
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) data = g_array_new(false, false, sizeof(struct disasm_range));
    for (size_t i = 0; code->notes && i < code->notes->len; i++) {
        const struct profile_note *note = &g_array_index(code->notes, struct profile_note, i);
        if (note->kind == NOTE_DATA)
            g_array_append_val(data, ((struct disasm_range){note->offset, note->size}));
    }
    /* The samples of other streams lie inside calls. */
    for (size_t i = 0; i < builder->hit_count; i++)
        if (builder->hits[i].samples && !profile_chosen_stream(builder->listing->profile))
            g_array_append_vals(starts, &place_of(builder, i)->offset, 1);
    return disasm_create(&(struct disasm_input){
        .set = arch->instruction_set,
        .bytes = bytes,
        .size = MIN(size, UINT32_MAX),
        .address = code->address,
        .data = (const struct disasm_range *)data->data,
        .data_count = data->len,
        .starts = (const uint32_t *)starts->data,
        .start_count = starts->len,
    });
}

static struct listing_line blank_line(enum listing_kind kind, uint32_t offset, uint32_t size)
{
    return (struct listing_line){
        .kind = kind,
        .offset = offset,
        .size = size,
        .label = "",
        .heading = "",
        .text = "",
        .comment = "",
        .target = LISTING_NONE,
        .loop_header = LISTING_NONE,
        .loop_parent = LISTING_NONE,
    };
}

static uint32_t if_it_has_a_line(const struct profile *profile, uint32_t source)
{
    const struct profile_source *place = profile_source(profile, source);
    return place->line || place->caller ? source : 0;
}

static uint32_t header_line(const struct disasm *disasm, uint32_t loop)
{
    return disasm_block(disasm, disasm_loop(disasm, loop)->header)->first_item;
}

static void add_item(struct builder *builder, uint32_t index)
{
    const struct disasm *disasm = builder->disasm;
    const struct disasm_item *item = disasm_item(disasm, index);
    struct listing_line line = blank_line(LISTING_DATA, item->offset, item->size);
    if (item->kind == DISASM_INSTRUCTION) {
        const struct disasm_block *block = disasm_block(disasm, item->block);
        line.kind = LISTING_INSTRUCTION;
        line.source = if_it_has_a_line(builder->listing->profile,
                                       profile_source_at(builder->code, item->offset));
        line.target = item->target;
        for (size_t i = 0; i < item->instruction.operand_count; i++)
            if (item->instruction.operands[i].kind == OPERAND_TARGET)
                line.target_address = item->instruction.operands[i].value;
        line.starts_block = block->first_item == index;
        line.falls_through = instruction_falls_through(&item->instruction);
        if (block->loop != DISASM_NONE) {
            line.loop_header = header_line(disasm, block->loop);
            line.loop_depth = disasm_loop(disasm, block->loop)->depth;
        }
    }
    g_array_append_val(builder->listing->lines, line);
}

/* Hits come in order, so those that lie past the bytes can be appended. */
static struct listing_line *line_for(struct builder *builder, const struct profile_location *place)
{
    struct listing *listing = builder->listing;
    uint32_t index = listing_line_of(listing, place);
    if (index != LISTING_NONE)
        return listing_line(listing, index);
    struct listing_line line = blank_line(LISTING_UNSEEN, place->offset, 0);
    g_array_append_val(listing->lines, line);
    return listing_line(listing, listing->lines->len - 1);
}

static void add_counts(struct listing *listing, struct listing_line *line, const uint64_t *counts)
{
    if (!counts)
        return;
    if (!line->counts)
        line->counts = g_new0(uint64_t, listing->profile->events->len);
    counts_add(listing->profile, line->counts, counts);
    counts_add(listing->profile, listing->counts, counts);
}

static void add_samples(struct builder *builder, const struct listing_index *index)
{
    for (size_t i = 0; i < builder->hit_count; i++) {
        const struct profile_location *place = place_of(builder, i);
        struct listing_line *line = line_for(builder, place);
        line->samples += builder->hits[i].samples;
        line->call_samples += builder->hits[i].call_samples;
        line->kernel_samples += builder->hits[i].kernel_samples;
        add_counts(builder->listing, line, listing_index_counts(index, builder->hits[i].location));
        /* What the runtime said of this very sample beats its table. */
        uint32_t source = if_it_has_a_line(builder->listing->profile, place->source);
        line->source = source ? source : line->source;
    }
}

static void sum_loops(const struct builder *builder)
{
    const struct disasm *disasm = builder->disasm;
    const struct listing *listing = builder->listing;
    for (uint32_t i = 0; i < disasm->items->len; i++) {
        const struct listing_line *line = listing_line(listing, i);
        if (line->loop_header != LISTING_NONE)
            listing_line(listing, line->loop_header)->loop_samples += line->samples;
    }
    for (uint32_t loop = 0; loop < disasm->loops->len; loop++) {
        uint32_t parent = disasm_loop(disasm, loop)->parent;
        if (parent == DISASM_NONE)
            continue;
        struct listing_line *header = listing_line(listing, header_line(disasm, loop));
        header->loop_parent = header_line(disasm, parent);
        listing_line(listing, header->loop_parent)->loop_samples += header->loop_samples;
    }
}

static struct listing *create(struct listing_index *index, uint32_t code, const char *missing)
{
    struct listing *listing = g_new(struct listing, 1);
    *listing = (struct listing){
        .profile = listing_index_profile(index),
        .code = code,
        .version = listing_index_version(index, code),
        .invalidation = listing_index_invalidation(index, code),
        .samples = listing_index_samples(index, code),
        .missing = missing,
        .comment_sign = "#",
        .lines = g_array_new(false, false, sizeof(struct listing_line)),
        .strings = g_string_chunk_new(1 << 12),
    };
    struct builder builder = {listing, .code = profile_code(listing->profile, code)};
    builder.hits = listing_index_hits(index, code, &builder.hit_count);
    AUTO(disasm) disasm = builder.disasm = missing ? NULL : disassemble(&builder);

    for (uint32_t i = 0; disasm && i < disasm->items->len; i++)
        add_item(&builder, i);
    add_samples(&builder, index);
    if (disasm) {
        listing->comment_sign = disasm->set->comment;
        listing_add_words(listing, index, disasm);
        sum_loops(&builder);
    }
    return listing;
}

struct listing *listing_create(struct listing_index *index, uint32_t code)
{
    return create(index, code, NULL);
}

struct listing *listing_create_undecoded(struct listing_index *index, uint32_t code,
                                         const char *why)
{
    return create(index, code, why);
}

void listing_destroy(struct listing *listing)
{
    if (!listing)
        return;
    for (uint32_t i = 0; i < listing->lines->len; i++)
        g_free(listing_line(listing, i)->counts);
    g_array_unref(listing->lines);
    g_string_chunk_free(listing->strings);
    g_free(listing);
}

uint32_t listing_line_of(const struct listing *listing, const struct profile_location *location)
{
    uint32_t low =
        SEARCH_COUNT(listing->lines->len, i, listing_line(listing, i)->offset <= location->offset);
    /* An interpreted function may have all its lines at one offset. */
    for (; low > 0; low--) {
        const struct listing_line *line = listing_line(listing, low - 1);
        if (location->offset - line->offset >= MAX(line->size, 1))
            break;
        if (line->kind != LISTING_UNSEEN ||
            line->source == if_it_has_a_line(listing->profile, location->source))
            return low - 1;
    }
    return LISTING_NONE;
}

const uint8_t *listing_bytes(const struct listing *listing, const struct listing_line *line)
{
    GBytes *bytes = profile_code(listing->profile, listing->code)->bytes;
    return (const uint8_t *)g_bytes_get_data(bytes, NULL) + line->offset;
}
