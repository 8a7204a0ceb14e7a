#include "arch/tracing.h"

#include <glib.h>

enum {
    MAX_INSTRUCTIONS = 4096
};

/* The index of an address's slot; `slot_count` if it has none. */
static unsigned find_slot(const struct path *path, struct value address)
{
    unsigned slot = 0;
    while (slot < path->slot_count && !same(path->slots[slot].address, address))
        slot++;
    return slot;
}

struct value path_load(const struct path *path, struct value address)
{
    unsigned slot = find_slot(path, address);
    return slot < path->slot_count ? path->slots[slot].value : stored_at(address);
}

void path_store(struct path *path, struct value address, struct value value)
{
    unsigned slot = find_slot(path, address);
    slot = MIN(slot, TRACING_MAX_SLOTS - 1);
    path->slot_count = MAX(path->slot_count, slot + 1);
    path->slots[slot].address = address;
    path->slots[slot].value = value;
}

void path_forget(struct path *path, uint32_t registers)
{
    for (; registers; registers &= registers - 1)
        path->registers[__builtin_ctz(registers)] = unknown;
}

void path_find_origins(const struct path *path, uint32_t wanted, struct frame_rule *rule)
{
    rule->preserved = 0;
    for (; wanted; wanted &= wanted - 1) {
        unsigned number = __builtin_ctz(wanted);
        struct value value = path->registers[number];
        if (same(value, (struct value){.base = number}))
            rule->preserved |= 1U << number;
        else if (value.stored && value.base == rule->cfa_register)
            frame_rule_save(rule, number, value.offset - rule->cfa_offset);
    }
}

const uint8_t *tracing_fetch(struct tracing *tracing, uint64_t pc, size_t *size)
{
    uint64_t offset = pc - tracing->window_start;
    if (offset >= tracing->window_size || offset + *size > tracing->window_size) {
        tracing->window_start = pc;
        tracing->window_size =
            memory_read(tracing->request->code, pc, tracing->window, TRACING_WINDOW);
        offset = 0;
    }
    *size = MIN(*size, tracing->window_size - offset);
    return tracing->window + offset;
}

void tracing_postpone(struct tracing *tracing, const struct path *path, uint64_t pc)
{
    if (tracing->postponed_count == TRACING_MAX_PATHS || id_table_get(&tracing->visited, pc, 0))
        return;
    tracing->postponed[tracing->postponed_count] = *path;
    tracing->postponed[tracing->postponed_count++].pc = pc;
}

void tracing_branch(struct tracing *tracing, struct path *path, uint64_t target)
{
    bool is_taken = tracing->takes_branches && target > path->pc;
    tracing_postpone(tracing, path, is_taken ? path->pc : target);
    path->pc = is_taken ? target : path->pc;
}

/* Paths that have made no call are the more trustworthy, so they go first. */
static struct path take_path(struct tracing *tracing)
{
    unsigned chosen = tracing->postponed_count - 1;
    for (unsigned i = 0; i < tracing->postponed_count; i++)
        if (!tracing->postponed[i].after_call)
            chosen = i;
    struct path path = tracing->postponed[chosen];
    tracing->postponed[chosen] = tracing->postponed[--tracing->postponed_count];
    return path;
}

static enum outcome follow(struct tracing *tracing, struct path path, tracing_step *step,
                           struct frame_rule *rule)
{
    enum outcome outcome = GO_ON;
    while (outcome == GO_ON) {
        bool was_visited = (*id_table_slot(&tracing->visited, path.pc, 0))++;
        if (was_visited || tracing->visited.count > MAX_INSTRUCTIONS)
            return DEAD_END;
        outcome = step(tracing, &path, rule);
    }
    return outcome;
}

/* Returns whether it gave up for the length of the code. */
static bool explore(struct tracing *tracing, tracing_step *step, struct frame_rule *rule,
                    enum outcome *outcome)
{
    tracing->postponed_count = 1;
    tracing->postponed[0] = (struct path){.pc = tracing->request->pc};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        tracing->postponed[0].registers[number].base = number;
    while (tracing->postponed_count > 0 && *outcome != FOUND)
        *outcome = follow(tracing, take_path(tracing), step, rule);
    bool is_long = *outcome != FOUND && tracing->visited.count > MAX_INSTRUCTIONS;
    id_table_clear(&tracing->visited);
    tracing->visited = (struct id_table){0};
    return is_long;
}

bool tracing_run(const struct trace_request *request, tracing_step *step, bool trusts_jumps,
                 struct frame_rule *rule)
{
    struct tracing tracing = {.request = request};
    enum outcome outcome = DEAD_END;
    tracing.takes_branches = explore(&tracing, step, rule, &outcome);
    if (tracing.takes_branches)
        explore(&tracing, step, rule, &outcome);
    if (outcome != FOUND)
        *rule = trusts_jumps ? tracing.at_indirect_jump : (struct frame_rule){0};
    rule->assumes_tail_call = outcome != FOUND;
    return rule->type != RULE_NONE;
}
