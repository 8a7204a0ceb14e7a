#include "runtime/gdb_jit/dates.h"

#include "base/containers/search.h"

static uint64_t hit_at(const GArray *hits, size_t index)
{
    return g_array_index(hits, uint64_t, index);
}

/*
 * Other objects came and went unseen, perhaps at the same address. All that is sure is that this
 * one was there from the hit before we saw it to the hit after.
 */
static void date_warily(struct gdb_jit_change *change, const struct gdb_jit_evidence *evidence)
{
    const GArray *hits = evidence->hits;
    size_t before = SEARCH_COUNT(hits->len, i, hit_at(hits, i) <= change->seen);
    change->is_time_exact = true;
    if (change->is_removal)
        change->time =
            before < hits->len ? hit_at(hits, before) : MAX(evidence->this_poll, change->seen);
    else
        change->time = before > 0 ? hit_at(hits, before - 1) : change->seen;
}

/* The numbers can agree by chance: each object must have been seen within the life that it gets. */
static bool hits_fit(const struct gdb_jit_change *changes, size_t count, const GArray *hits)
{
    for (size_t i = 0; i < count; i++)
        if (changes[i].is_removal != (changes[i].seen < hit_at(hits, i)))
            return false;
    return true;
}

void gdb_jit_date_changes(struct gdb_jit_change *changes, size_t count,
                          const struct gdb_jit_evidence *evidence)
{
    bool is_one_each =
        evidence->hits && evidence->is_complete && hits_fit(changes, count, evidence->hits);
    for (size_t i = 0; i < count; i++) {
        struct gdb_jit_change *change = &changes[i];
        if (!evidence->hits) {
            change->time =
                change->is_removal ? MAX(evidence->last_poll, change->seen) : change->seen;
            change->is_ambiguous = changes[0].is_removal;
        } else if (is_one_each) {
            change->time = hit_at(evidence->hits, i);
            change->is_time_exact = true;
        } else {
            date_warily(change, evidence);
        }
    }
}
