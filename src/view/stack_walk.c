#include "view/stack_walk.h"

struct links {
    uint32_t first_child, next_sibling;
};

/* No recursion: a stack can be as deep as its file is long. */
void stack_walk(const struct profile *profile, struct stack_visitor visitor)
{
    const bool *is_sampled = profile_sums(profile)->has_stack;
    g_autofree struct links *links = g_new0(struct links, profile->stacks->len);
    for (uint32_t id = profile->stacks->len; id-- > 1;) {
        if (is_sampled[id] || links[id].first_child) {
            struct links *parent = &links[profile_stack(profile, id)->caller];
            links[id].next_sibling = parent->first_child;
            parent->first_child = id;
        }
    }
    for (uint32_t stack = links[0].first_child; stack;) {
        visitor.enter(visitor.context, stack, is_sampled[stack]);
        uint32_t next = links[stack].first_child;
        for (; stack && !next; stack = profile_stack(profile, stack)->caller) {
            visitor.leave(visitor.context, stack);
            next = links[stack].next_sibling;
        }
        stack = next;
    }
}

uint64_t *stack_totals(const struct profile *profile, const uint64_t *sums, size_t width)
{
    uint64_t *totals = g_memdup2(sums, width * profile->stacks->len * sizeof *sums);
    for (size_t id = profile->stacks->len; id-- > 1;)
        for (size_t i = 0; i < width; i++)
            totals[width * profile_stack(profile, id)->caller + i] += totals[width * id + i];
    return totals;
}
