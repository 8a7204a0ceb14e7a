#include "view/listing.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "disasm/disasm.h"

struct builder {
    struct listing *listing;
    struct listing_index *index;
    const struct profile_code *code;
    const struct listing_hit *hits;
    size_t hit_count;
    struct disasm *disasm; /* NULL if there is nothing to decode */
    GString *text, *name;
};

static const char *keep(const struct builder *builder, const GString *text)
{
    return text->len ? g_string_chunk_insert(builder->listing->strings, text->str) : "";
}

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
    if (builder->hit_count == 0 && builder->listing->profile->totals.duration)
        return "a recording keeps only the code that was sampled; 'jitscope code --disassemble -- "
               "COMMAND' shows all of it";
    return "its bytes are not in this file (perf maps and stacks hold none); 'jitscope record' "
           "reads them from the running program";
}

static struct disasm *disassemble(const struct builder *builder)
{
    const struct profile_code *code = builder->code;
    size_t size = 0;
    const uint8_t *bytes = code->bytes ? g_bytes_get_data(code->bytes, &size) : NULL;
    if (size == 0) {
        builder->listing->missing = why_no_bytes(builder);
        return NULL;
    }
    if (!g_str_equal(builder->listing->profile->info.architecture, "x86_64")) {
        builder->listing->missing = "there is no disassembler for its architecture";
        return NULL;
    }
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(uint32_t));
    for (size_t i = 0; i < builder->hit_count; i++)
        if (builder->hits[i].samples)
            g_array_append_vals(starts, &place_of(builder, i)->offset, 1);
    return disasm_create(&(struct disasm_input){
        .set = &x86_64_instruction_set,
        .bytes = bytes,
        .size = MIN(size, UINT32_MAX),
        .address = code->address,
        .starts = (const uint32_t *)starts->data,
        .start_count = starts->len,
    });
}

/* The name is valid until the next call. */
static const char *name_address(struct builder *builder, uint64_t address)
{
    const struct profile *profile = builder->listing->profile;
    uint32_t id = listing_index_code_at(builder->index, builder->listing->code, address);
    if (!id)
        return NULL;
    const struct profile_code *code = profile_code(profile, id);
    g_string_assign(builder->name, profile_function(profile, code->function)->name);
    if (address != code->address)
        g_string_append_printf(builder->name, "+0x%" PRIx64, address - code->address);
    return builder->name->str;
}

/* Only targets are named in the text; other numbers stay, with their meaning in the comment. */
static const char *name_target(const struct instruction_operand *operand, void *builder)
{
    return operand->kind == OPERAND_TARGET ? name_address(builder, operand->value) : NULL;
}

static GString *next_remark(GString *comment)
{
    return g_string_append(comment, comment->len ? "; " : "");
}

static void describe_float(const struct disasm *disasm, const struct disasm_item *item,
                           GString *comment)
{
    if (item->kind != DISASM_FLOAT)
        return;
    struct cursor cursor = cursor_over(disasm->bytes + item->offset, item->size);
    union {
        uint64_t bits;
        float single;
        double wide;
    } number = {cursor_unsigned(&cursor, item->size)};
    if (item->size == sizeof(float))
        g_string_append_printf(next_remark(comment), "%.7g", number.single);
    else
        g_string_append_printf(next_remark(comment), "%.16g", number.wide);
}

static void describe_operand(struct builder *builder, const struct instruction_operand *operand,
                             GString *comment)
{
    if (operand->kind == OPERAND_TARGET || !disasm_may_be_address(operand))
        return;
    uint32_t inside = disasm_item_at(builder->disasm, operand->value);
    if (inside != DISASM_NONE) {
        describe_float(builder->disasm, disasm_item(builder->disasm, inside), comment);
        return;
    }
    /* A constant in a file's code is far more often a number than a place in that file. */
    bool is_address = operand->is_relative || (builder->code->flags & PROFILE_CODE_GENERATED);
    const char *name = is_address ? name_address(builder, operand->value) : NULL;
    if (name)
        g_string_append(next_remark(comment), name);
    else if (operand->is_relative)
        g_string_append_printf(next_remark(comment), "0x%" PRIx64, operand->value);
}

static void add_words(struct builder *builder, const struct disasm_item *item,
                      struct listing_line *line)
{
    GString *text = g_string_truncate(builder->text, 0);
    if (item->label)
        disasm_append_label(item, text);
    line->label = keep(builder, text);

    struct disasm_symbols symbols = {name_target, builder};
    disasm_append_text(builder->disasm, item, &symbols, g_string_truncate(text, 0));
    line->text = keep(builder, text);

    describe_float(builder->disasm, item, g_string_truncate(text, 0));
    for (size_t i = 0; i < item->instruction.operand_count; i++)
        describe_operand(builder, &item->instruction.operands[i], text);
    line->comment = keep(builder, text);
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
    struct listing_line line = {
        .kind = LISTING_DATA,
        .offset = item->offset,
        .size = item->size,
        .target = LISTING_NONE,
        .loop_header = LISTING_NONE,
    };
    if (item->kind == DISASM_INSTRUCTION) {
        const struct disasm_block *block = disasm_block(disasm, item->block);
        line.kind = LISTING_INSTRUCTION;
        line.source = if_it_has_a_line(builder->listing->profile,
                                       profile_source_at(builder->code, item->offset));
        line.target = item->target;
        line.starts_block = block->first_item == index;
        line.falls_through = instruction_falls_through(&item->instruction);
        if (block->loop != DISASM_NONE) {
            line.loop_header = header_line(disasm, block->loop);
            line.loop_depth = disasm_loop(disasm, block->loop)->depth;
        }
    }
    add_words(builder, item, &line);
    g_array_append_val(builder->listing->lines, line);
}

/* Hits come in order, so those that lie past the bytes can be appended. */
static struct listing_line *line_for(struct builder *builder, const struct profile_location *place)
{
    struct listing *listing = builder->listing;
    uint32_t index = listing_line_of(listing, place);
    if (index != LISTING_NONE)
        return listing_line(listing, index);
    struct listing_line line = {
        .kind = LISTING_UNSEEN,
        .offset = place->offset,
        .label = "",
        .text = "",
        .comment = "",
        .target = LISTING_NONE,
        .loop_header = LISTING_NONE,
    };
    g_array_append_val(listing->lines, line);
    return listing_line(listing, listing->lines->len - 1);
}

static void add_samples(struct builder *builder)
{
    for (size_t i = 0; i < builder->hit_count; i++) {
        const struct profile_location *place = place_of(builder, i);
        struct listing_line *line = line_for(builder, place);
        line->samples += builder->hits[i].samples;
        line->call_samples += builder->hits[i].call_samples;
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
        if (parent != DISASM_NONE)
            listing_line(listing, header_line(disasm, parent))->loop_samples +=
                listing_line(listing, header_line(disasm, loop))->loop_samples;
    }
}

struct listing *listing_create(struct listing_index *index, uint32_t code)
{
    struct listing *listing = g_new(struct listing, 1);
    *listing = (struct listing){
        .profile = listing_index_profile(index),
        .code = code,
        .version = listing_index_version(index, code),
        .samples = listing_index_samples(index, code),
        .comment_sign = "#",
        .lines = g_array_new(false, false, sizeof(struct listing_line)),
        .strings = g_string_chunk_new(1 << 12),
    };
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    struct builder builder = {listing, index, profile_code(listing->profile, code), .text = text,
                              .name = name};
    builder.hits = listing_index_hits(index, code, &builder.hit_count);
    AUTO(disasm) disasm = builder.disasm = disassemble(&builder);

    for (uint32_t i = 0; disasm && i < disasm->items->len; i++)
        add_item(&builder, i);
    add_samples(&builder);
    if (disasm) {
        listing->comment_sign = disasm->set->comment;
        sum_loops(&builder);
    }
    return listing;
}

void listing_destroy(struct listing *listing)
{
    if (!listing)
        return;
    g_array_unref(listing->lines);
    g_string_chunk_free(listing->strings);
    g_free(listing);
}

uint32_t listing_line_of(const struct listing *listing, const struct profile_location *location)
{
    uint32_t low = 0, high = listing->lines->len;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (listing_line(listing, middle)->offset <= location->offset)
            low = middle + 1;
        else
            high = middle;
    }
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
