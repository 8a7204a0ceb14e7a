/* Where the probes of one live function go, and how its other counts follow from theirs. */
#pragma once

#include "arch/counting.h"
#include "patch/count/flow.h"
#include "patch/count/segments.h"

/* The nodes of each segment. */
enum stage {
    STAGE_GATEWAY, /* control has come from code that is not copied */
    STAGE_START,
    STAGE_END,
    STAGE_COUNT,
};

/* Its edges. */
enum way {
    WAY_FROM_OUTSIDE,
    WAY_GATEWAY,
    WAY_BODY,
    WAY_NEXT,
    WAY_TARGET,
    WAY_COUNT,
};

struct probe_plan {
    struct segments segments;
    struct flow flow;
    struct plan_entry {
        uint32_t edges[WAY_COUNT]; /* indexes plus 1; 0: it has no such way */
        uint32_t probed_item;      /* in the segment: where the body's probe is cheapest */
    } * entries;
};

/* Returns NULL, or a clause that says why the function cannot be counted. */
const char *probe_plan_init(struct probe_plan *plan, const struct pins *pins);
void probe_plan_clear(struct probe_plan *plan);

/* DISASM_NONE stands for the outside. */
static inline uint32_t probe_plan_node(uint32_t segment, enum stage stage)
{
    return segment == DISASM_NONE ? FLOW_OUTSIDE : 1 + segment * STAGE_COUNT + stage;
}

/* NULL if the segment has no such way. */
static inline const struct flow_edge *probe_plan_edge(const struct probe_plan *plan,
                                                      uint32_t segment, enum way way)
{
    uint32_t number = plan->entries[segment].edges[way];
    return number ? flow_edge(&plan->flow, number - 1) : NULL;
}

/* The node that control comes to from a segment that is not copied. */
uint32_t probe_plan_arrival(const struct probe_plan *plan, uint32_t segment);

/* Before an instruction of the function. Outside it nothing is free. */
struct scratch_state probe_plan_scratch(const struct probe_plan *plan, uint64_t address);
