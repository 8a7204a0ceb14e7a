/*
 * Goes through a profile's stacks as a tree, depth first, and meets each once. Going up from every
 * sample instead would take as long as all the depths together.
 */
#pragma once

#include "profile/profile.h"

struct stack_visitor {
    /* `is_sampled`: some sample has this very stack, be it of weight 0. */
    void (*enter)(void *context, uint32_t stack, bool is_sampled);
    void (*leave)(void *context, uint32_t stack);
    void *context;
};

/* Visits the stacks that some sample has or passes through. */
void stack_walk(const struct profile *profile, struct stack_visitor visitor);

/*
 * `sums` has `width` numbers for each stack, of its own samples. Returns a new such array that
 * includes those of all that the stack calls.
 */
uint64_t *stack_totals(const struct profile *profile, const uint64_t *sums, size_t width);
