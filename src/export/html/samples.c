/*
 * The page's stacks are a tree of frames. A frame is a function in one compiled version; call
 * sites are dropped, which merges most of a profile's stacks. Each sample keeps its own time,
 * thread and instruction, so that the page can count any selection exactly.
 */
#include "export/html/samples.h"

#include <inttypes.h>

#include "base/binary/bytes.h"
#include "base/clock.h"
#include "base/containers/each.h"
#include "export/html/threads.h"
#include "view/frame.h"

#define TICK (100 * MICROSECOND)

enum frame_flag {
    FRAME_INLINED = 1 << 0,
    FRAME_GUESSED = 1 << 1,
    FRAME_TRUNCATED = 1 << 2,
    FRAME_HELPER = 1 << 3,
};

/*
 * A column of values that depend on a context, as a callee does on its caller. A value is written
 * as its rank among those seen in its context, which is small and compresses well. Rank 0 brings
 * in a new value.
 */
struct ranked_column {
    GByteArray *ranks, *values;
    struct row_table ranks_by_value, counts;
};

struct node {
    uint32_t id;
    uint32_t frame;
    uint8_t activity;
};

struct writer {
    const struct profile *profile;
    const uint32_t *line_of_location;
    struct activities *activities;
    GByteArray *function_words, *function_lines, *code_words, *code_numbers;
    GByteArray *frames, *parents, *node_activities;
    struct ranked_column node_frames, lines;

    struct text_table labels; /* those that are not the profile's */
    struct row_table function_ids, code_ids, frame_ids, node_ids;
    uint32_t function_count, code_count, frame_count, node_count;
    uint32_t known_nodes; /* before the current sample */
    struct node *node_of_stack;
    GArray *expanded, *pending;
};

static void put_ranked(struct ranked_column *column, uint32_t context, uint32_t value)
{
    uint32_t *rank = row_table_slot(&column->ranks_by_value, context, value);
    bytes_put_uleb(column->ranks, *rank);
    if (!*rank) {
        *rank = ++*row_table_slot(&column->counts, context, 0);
        bytes_put_uleb(column->values, value);
    }
}

static void ranked_column_clear(struct ranked_column *column)
{
    row_table_clear(&column->ranks_by_value);
    row_table_clear(&column->counts);
}

/* Frames that read the same are one function, as in every other view. */
static uint32_t intern_function(struct writer *writer, const struct frame *frame)
{
    const struct profile *profile = writer->profile;
    uint32_t *id = row_table_slot(&writer->function_ids, frame_label_number(profile, frame),
                                  frame_is_marked(frame));
    if (!*id) {
        const struct profile_function *function = profile_function(profile, frame->function);
        html_put_word(writer->function_words, frame_label(profile, frame, &writer->labels));
        html_put_word(writer->function_words, function->file);
        bytes_put_uleb(writer->function_lines, function->line);
        *id = ++writer->function_count;
    }
    return *id;
}

static bool has_lines(const struct profile *profile, const struct profile_code *code)
{
    if (!code->positions)
        return false;
    FOR_EACH_IN (code->positions, struct profile_position, position)
        if (profile_source(profile, position->source)->line)
            return true;
    return false;
}

static uint32_t intern_code(struct writer *writer, uint32_t code_id)
{
    uint32_t *id = row_table_slot(&writer->code_ids, code_id, 0);
    if (!*id) {
        const struct profile_code *code = profile_code(writer->profile, code_id);
        char address[24];
        snprintf(address, sizeof address, "0x%" PRIx64, code->address);
        html_put_word(writer->code_words, code->tier);
        html_put_word(writer->code_words, address);
        const uint64_t numbers[] = {
            code_id,
            code->kind,
            code->module,
            code->size,
            code->load_time / TICK,
            code->unload_time / TICK,
            code->flags & PROFILE_CODE_LATE,
            code->flags & PROFILE_CODE_AMBIGUOUS,
            has_lines(writer->profile, code),
        };
        for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
            bytes_put_uleb(writer->code_numbers, numbers[i]);
        *id = ++writer->code_count;
    }
    return *id;
}

static uint32_t intern_frame(struct writer *writer, const struct frame *frame, uint32_t flags)
{
    flags |= (frame->inlined ? FRAME_INLINED : 0) | (frame->guessed ? FRAME_GUESSED : 0);
    uint32_t *id =
        row_table_slot(&writer->frame_ids, frame->code, (uint64_t)frame->function << 32 | flags);
    if (!*id) {
        *id = ++writer->frame_count;
        bytes_put_uleb(writer->frames, intern_function(writer, frame));
        bytes_put_uleb(writer->frames, intern_code(writer, frame->code));
        bytes_put_uleb(writer->frames, flags);
    }
    return *id;
}

static struct node intern_node(struct writer *writer, struct node parent, uint32_t frame,
                               uint8_t activity)
{
    uint32_t *id = row_table_slot(&writer->node_ids, parent.id, frame);
    if (!*id) {
        /* The nodes that one sample adds are a chain, so only the first needs its parent told. */
        if (writer->node_count == writer->known_nodes)
            bytes_put_uleb(writer->parents, writer->node_count - parent.id);
        put_ranked(&writer->node_frames, parent.frame, frame);
        /* Most have their caller's, which is 0. */
        bytes_put_uleb(writer->node_activities,
                       parent.id && activity == parent.activity ? 0 : activity + 1);
        *id = ++writer->node_count;
    }
    return (struct node){*id, frame, activity};
}

/* Stacks are added as samples first reach them, so those of filtered samples never are. */
static struct node intern_stack(struct writer *writer, uint32_t stack)
{
    g_array_set_size(writer->pending, 0);
    for (; stack && !writer->node_of_stack[stack].id;
         stack = profile_stack(writer->profile, stack)->caller)
        g_array_append_val(writer->pending, stack);

    struct node node = writer->node_of_stack[stack];
    for (size_t i = writer->pending->len; i-- > 0;) {
        stack = g_array_index(writer->pending, uint32_t, i);
        uint32_t flags = stack == PROFILE_TRUNCATED_STACK ? FRAME_TRUNCATED : 0;
        uint32_t location = profile_stack(writer->profile, stack)->location;
        if (!writer->activities->is_own[profile_location(writer->profile, location)->code])
            flags |= FRAME_HELPER;
        g_array_set_size(writer->expanded, 0);
        frame_expand(writer->profile, location, writer->expanded);
        for (size_t j = 0; j < writer->expanded->len; j++) {
            const struct frame *frame = &g_array_index(writer->expanded, struct frame, j);
            node = intern_node(writer, node, intern_frame(writer, frame, flags),
                               writer->activities->stacks[stack].activity);
        }
        writer->node_of_stack[stack] = node;
    }
    return node;
}

static void put_samples(struct writer *writer, struct html_block *block)
{
    const struct profile *profile = writer->profile;
    GByteArray *growth = html_block_column(block, "sampleGrowth");
    GByteArray *nodes = html_block_column(block, "sampleNodes");
    GByteArray *times = html_block_column(block, "sampleTimes");
    GByteArray *threads = html_block_column(block, "sampleThreads");
    GByteArray *weights = html_block_column(block, "sampleWeights");
    uint64_t previous_tick = 0;
    FOR_EACH_SAMPLE (profile, sample) {
        writer->known_nodes = writer->node_count;
        struct node node = intern_stack(writer, sample->stack);
        uint64_t tick = MAX(sample->time / TICK, previous_tick);
        /* A stack that is new is told by how many nodes it added; an old one by its id. */
        bytes_put_uleb(growth, writer->node_count - writer->known_nodes);
        if (writer->node_count == writer->known_nodes)
            bytes_put_uleb(nodes, node.id);
        bytes_put_uleb(times, tick - previous_tick);
        bytes_put_uleb(threads, sample->thread);
        bytes_put_uleb(weights, sample->weight);
        put_ranked(&writer->lines, node.frame,
                   writer->line_of_location[profile_stack(profile, sample->stack)->location]);
        previous_tick = tick;
    }
}

static void add_modules_and_kinds(struct html_block *block, const struct profile *profile)
{
    json_t *modules = html_block_array(block, "modules");
    for (size_t id = 0; id < profile->modules->len; id++)
        json_array_append_new(modules, json_string(profile_module(profile, id)->path));
    json_t *kinds = html_block_array(block, "kinds");
    for (enum code_kind kind = 0; kind < CODE_KIND_COUNT; kind++)
        json_array_append_new(kinds, json_string(code_kind_name(kind)));
}

static void writer_clear(struct writer *writer)
{
    ranked_column_clear(&writer->node_frames);
    ranked_column_clear(&writer->lines);
    activities_destroy(writer->activities);
    text_table_clear(&writer->labels);
    row_table_clear(&writer->function_ids);
    row_table_clear(&writer->code_ids);
    row_table_clear(&writer->frame_ids);
    row_table_clear(&writer->node_ids);
    g_free(writer->node_of_stack);
    g_array_unref(writer->expanded);
    g_array_unref(writer->pending);
}

void html_add_samples(struct html_block *block, const struct profile *profile,
                      const uint32_t *line_of_location)
{
    AUTO_CLEAR(writer) writer = {
        .profile = profile,
        .line_of_location = line_of_location,
        .activities = activities_create(profile),
        .node_of_stack = g_new0(struct node, profile->stacks->len),
        .expanded = g_array_new(false, false, sizeof(struct frame)),
        .pending = g_array_new(false, false, sizeof(uint32_t)),
    };
    writer.function_words = html_block_column(block, "functionWords");
    writer.function_lines = html_block_column(block, "functionLines");
    writer.code_words = html_block_column(block, "codeWords");
    writer.code_numbers = html_block_column(block, "codeNumbers");
    writer.frames = html_block_column(block, "frames");
    writer.parents = html_block_column(block, "nodeParents");
    writer.node_activities = html_block_column(block, "nodeActivities");
    writer.node_frames.ranks = html_block_column(block, "nodeFrameRanks");
    writer.node_frames.values = html_block_column(block, "nodeFrameValues");
    writer.lines.ranks = html_block_column(block, "sampleLineRanks");
    writer.lines.values = html_block_column(block, "sampleLineValues");
    put_samples(&writer, block);
    html_add_threads(block, profile, writer.activities);
    add_modules_and_kinds(block, profile);
    json_object_set_new(block->head, "tick", json_real(clock_seconds(TICK)));
}
