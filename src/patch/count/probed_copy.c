#include "patch/count/probed_copy.h"

#include "base/containers/each.h"
#include "base/error.h"
#include "patch/apply/room.h"
#include "rewrite/assembly.h"

enum {
    LOOP_ALIGNMENT = 32,
};

enum segment_label {
    LABEL_GATEWAY,
    LABEL_START,
    LABEL_TAKEN, /* the probe of its taken branch */
    LABEL_COUNT,
};

/* A place in the copy where a thread is as it would be before an instruction of the original. */
struct point {
    uint32_t label, node;
    uint64_t origin;
    bool is_instruction;
    struct counter_probe probe; /* that starts there, or an empty one */
};

struct copier {
    const struct probe_plan *plan;
    const struct segments *segments;
    struct counter_place counters;
    struct assembly *assembly;
    uint32_t labels;
    GArray *points;
};

static void copier_clear(struct copier *copier)
{
    assembly_destroy(copier->assembly);
    g_array_unref(copier->points);
}

static uint32_t label_of(const struct copier *copier, uint32_t segment, enum segment_label label)
{
    return copier->labels + segment * LABEL_COUNT + label;
}

static void add_point(const struct copier *copier, struct point point)
{
    point.label = assembly_labels(copier->assembly, 1);
    assembly_bind(copier->assembly, point.label);
    g_array_append_val(copier->points, point);
}

static bool has_probe(const struct copier *copier, uint32_t segment, enum way way)
{
    const struct flow_edge *edge = probe_plan_edge(copier->plan, segment, way);
    return edge && edge->has_counter;
}

/* `before` is the original's instruction that runs next. */
static void put_probe(const struct copier *copier, uint32_t segment, enum way way, uint64_t before)
{
    if (!has_probe(copier, segment, way))
        return;
    const struct flow_edge *edge = probe_plan_edge(copier->plan, segment, way);
    struct counter_place place = copier->counters;
    place.offset += edge->counter * sizeof(uint64_t);
    struct counter_probe probe =
        arch_counting()->make_probe(place, probe_plan_scratch(copier->plan, before));
    add_point(copier, (struct point){.node = edge->from, before, .probe = probe});
    assembly_insert(copier->assembly, probe.bytes, probe.size);
}

static struct referent destination(const struct copier *copier, uint32_t segment, uint64_t address)
{
    return segment != DISASM_NONE && segments_get(copier->segments, segment)->is_copied
               ? AT_LABEL(label_of(copier, segment, LABEL_START))
               : AT_ADDRESS(address);
}

static void put_jump(const struct copier *copier, uint32_t segment, uint64_t address)
{
    add_point(copier, (struct point){.node = probe_plan_node(segment, STAGE_START), address});
    assembly_jump(copier->assembly, destination(copier, segment, address));
}

static void put_instruction(const struct copier *copier, uint32_t index,
                            const struct disasm_item *item, enum stage stage)
{
    const struct instruction *step = &item->instruction;
    const uint8_t *bytes = copier->segments->disasm->bytes + item->offset;
    const struct instruction_operand *target = instruction_operand(step, OPERAND_TARGET);
    add_point(copier, (struct point){.node = probe_plan_node(index, stage),
                                     step->address,
                                     .is_instruction = true});
    if (!target)
        assembly_move(copier->assembly, step, bytes);
    else
        assembly_redirect(copier->assembly, step, bytes, target,
                          has_probe(copier, index, WAY_TARGET)
                              ? AT_LABEL(label_of(copier, index, LABEL_TAKEN))
                              : destination(copier, segments_get(copier->segments, index)->target,
                                            target->value));
}

/* What falls into the segment from the copy must not run its gateway's probe. */
static bool has_gateway_apart(const struct copier *copier, uint32_t index)
{
    const struct segment *before = index ? segments_get(copier->segments, index - 1) : NULL;
    return has_probe(copier, index, WAY_GATEWAY) && before && before->is_copied &&
           before->next == index;
}

static bool heads_loop(const struct disasm *disasm, const struct disasm_item *item)
{
    const struct disasm_block *block = disasm_block(disasm, item->block);
    return block->loop != DISASM_NONE && disasm_loop(disasm, block->loop)->header == item->block &&
           disasm_item(disasm, block->first_item) == item;
}

static void put_segment(const struct copier *copier, uint32_t index)
{
    const struct segment *segment = segments_get(copier->segments, index);
    const struct disasm_item *first = segment_item(copier->segments, segment, 0);
    if (!has_gateway_apart(copier, index)) {
        assembly_bind(copier->assembly, label_of(copier, index, LABEL_GATEWAY));
        put_probe(copier, index, WAY_GATEWAY, first->instruction.address);
    }
    if (heads_loop(copier->segments->disasm, first)) {
        add_point(copier, (struct point){.node = probe_plan_node(index, STAGE_START),
                                         first->instruction.address});
        assembly_align(copier->assembly, LOOP_ALIGNMENT, LOOP_ALIGNMENT);
    }
    assembly_bind(copier->assembly, label_of(copier, index, LABEL_START));
    enum stage stage = STAGE_START;
    for (uint32_t i = 0; i < segment->item_count; i++) {
        if (i == copier->plan->entries[index].probed_item && has_probe(copier, index, WAY_BODY)) {
            put_probe(copier, index, WAY_BODY, first[i].instruction.address);
            stage = STAGE_END;
        }
        put_instruction(copier, index, &first[i], stage);
    }
    const struct instruction *last = &segment_last(copier->segments, segment)->instruction;
    uint64_t end = last->address + last->length;
    put_probe(copier, index, WAY_NEXT, end);
    if (instruction_falls_through(last) && !destination(copier, segment->next, end).label)
        put_jump(copier, segment->next, end);
}

static void put_side_ways(const struct copier *copier, uint32_t index)
{
    const struct segment *segment = segments_get(copier->segments, index);
    if (has_gateway_apart(copier, index)) {
        uint64_t start = segment_item(copier->segments, segment, 0)->instruction.address;
        assembly_bind(copier->assembly, label_of(copier, index, LABEL_GATEWAY));
        put_probe(copier, index, WAY_GATEWAY, start);
        put_jump(copier, index, start);
    }
    if (has_probe(copier, index, WAY_TARGET)) {
        const struct instruction *last = &segment_last(copier->segments, segment)->instruction;
        uint64_t target = instruction_operand(last, OPERAND_TARGET)->value;
        assembly_bind(copier->assembly, label_of(copier, index, LABEL_TAKEN));
        put_probe(copier, index, WAY_TARGET, target);
        put_jump(copier, segment->target, target);
    }
}

static void set_node(const struct probed_copy *copy, uint64_t address, uint32_t node)
{
    g_hash_table_insert(copy->nodes, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(node));
}

/* Writes its gateway, or notes that threads may stand in it. */
static bool describe_original(const struct copier *copier, struct probed_copy *copy, uint32_t index)
{
    struct edit_record *record = copy->record;
    const struct segment *segment = segments_get(copier->segments, index);
    const struct disasm_item *first = segment_item(copier->segments, segment, 0);
    for (uint32_t i = 0; i < (segment->is_copied ? segment->has_gateway : segment->item_count); i++)
        set_node(copy, first[i].instruction.address, probe_plan_arrival(copier->plan, index));
    if (!segment->has_gateway)
        return true;
    uint64_t address = first->instruction.address;
    uint64_t target = assembly_address(copier->assembly, label_of(copier, index, LABEL_GATEWAY));
    uint8_t jump[MOVER_MAX_SIZE];
    size_t size = arch_host()->mover->jump((struct placement){address, target, REACH_NEAR}, jump);
    memcpy(record->edited->data + first->offset, jump, size);
    g_array_append_val(record->changes, ((struct disasm_range){first->offset, size}));
    g_array_append_val(record->origins, ((struct edit_origin){address, .origin = address}));
    return size > 0;
}

static bool write_record(const struct copier *copier, struct probed_copy *copy, GError **error)
{
    struct edit_record *record = copy->record;
    const struct disasm *disasm = copier->segments->disasm;
    g_byte_array_append(record->original, disasm->bytes, disasm->size);
    g_byte_array_append(record->edited, disasm->bytes, disasm->size);
    g_byte_array_set_size(record->detours,
                          assembly_lay_out(copier->assembly, record->start + EDIT_DETOURS_OFFSET));
    bool reaches = assembly_emit(copier->assembly, record->detours->data, NULL, NULL);
    for (uint32_t i = 0; i < copier->segments->list->len; i++)
        reaches &= describe_original(copier, copy, i);
    FOR_EACH_IN (copier->points, struct point, point) {
        struct edit_origin origin = {assembly_address(copier->assembly, point->label),
                                     point->origin, .is_exact = true,
                                     .is_instruction = point->is_instruction};
        g_array_append_val(record->origins, origin);
        edit_record_add_probe(record, &point->probe);
        set_node(copy, origin.address, point->node);
    }
    edit_record_sort_origins(record);
    return reaches || error_set(error, "all free memory is out of a jump's reach from it");
}

/* Enough for the record, whichever way its branches grow. */
static uint64_t mapping_size(const struct copier *copier, const struct edit_record *record)
{
    const uint64_t bytes_for_each_point =
        MOVER_MAX_SIZE + LOOP_ALIGNMENT + 3 * sizeof(struct edit_origin);
    uint64_t size = 2 * (EDIT_DETOURS_OFFSET + (uint64_t)copier->segments->disasm->size) +
                    copier->points->len * bytes_for_each_point +
                    2 * sizeof(struct counter_probe) * copier->plan->flow.counter_count +
                    strlen(record->name) + strlen(record->linkage_name) + strlen(record->file);
    return size + -size % sysconf(_SC_PAGESIZE);
}

bool probed_copy_init(struct probed_copy *copy, const struct probe_plan *plan,
                      struct counter_place counters, const struct code *code,
                      const struct target *target, GError **error)
{
    const GArray *list = plan->segments.list;
    AUTO_CLEAR(copier) copier = {plan, &plan->segments, counters, assembly_create(arch_host()),
                                 .points = g_array_new(false, false, sizeof(struct point))};
    copier.labels = assembly_labels(copier.assembly, list->len * LABEL_COUNT);
    for (uint32_t i = 0; i < list->len; i++)
        if (segments_get(&plan->segments, i)->is_copied)
            put_segment(&copier, i);
    for (uint32_t i = 0; i < list->len; i++)
        put_side_ways(&copier, i);

    *copy = (struct probed_copy){edit_record_create(code->address, &code->function),
                                 g_hash_table_new(NULL, NULL)};
    uint64_t size = mapping_size(&copier, copy->record);
    copy->record->only_counts = true;
    copy->record->start = room_find(target, code->address, size);
    copy->record->end = copy->record->start + size;
    return write_record(&copier, copy, error);
}

void probed_copy_clear(struct probed_copy *copy)
{
    g_clear_pointer(&copy->record, edit_record_destroy);
    g_clear_pointer(&copy->nodes, g_hash_table_unref);
}
