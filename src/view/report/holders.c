#include "view/report/holders.h"

#include "base/containers/search.h"
#include "base/streams.h"
#include "profile/streams.h"
#include "view/figure.h"
#include "view/sites.h"

enum {
    SHOWN_FRAMES = 5,
    SHOWN_ROWS = 8,
};

struct holder {
    const char *labels[1 + SHOWN_FRAMES]; /* the class, then the innermost; the rest are NULL */
    uint64_t weight;
};

static guint hash_holder(const void *holder)
{
    guint hash = 0;
    for (size_t i = 0; i <= SHOWN_FRAMES; i++)
        hash = 31 * hash + g_direct_hash(((const struct holder *)holder)->labels[i]);
    return hash;
}

static gboolean are_equal(const void *a, const void *b)
{
    const struct holder *left = a, *right = b;
    return memcmp(left->labels, right->labels, sizeof left->labels) == 0;
}

/* Of the system's own frames, only the one that the program has called says what it is doing. */
static struct holder describe(const struct profile *profile, uint32_t stack, GArray *frames)
{
    struct holder holder = {0};
    size_t count = 0;
    bool is_in_system = true;
    for (; stack && count <= SHOWN_FRAMES; stack = profile_stack(profile, stack)->caller) {
        frame_expand(profile, profile_stack(profile, stack)->location, g_array_set_size(frames, 0));
        for (size_t i = frames->len; i-- > 0 && count <= SHOWN_FRAMES;) {
            const struct frame *frame = &g_array_index(frames, struct frame, i);
            is_in_system &= count == 0 || site_is_lock_code(profile, frame);
            count = is_in_system ? MIN(count, 1) : count;
            holder.labels[count++] = profile_function(profile, frame->function)->label;
        }
    }
    return holder;
}

static int compare_weights(const void *a, const void *b)
{
    return COMPARE((*(struct holder *const *)b)->weight, (*(struct holder *const *)a)->weight);
}

static bool sum_holders(const struct profile *profile, void *holders)
{
    const uint64_t *weights = profile_sums(profile)->by_stack;
    g_autoptr(GHashTable) rows = g_hash_table_new(hash_holder, are_equal);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    for (uint32_t stack = 1; stack < profile->stacks->len; stack++) {
        if (!weights[stack])
            continue;
        struct holder found = describe(profile, stack, frames),
                      *row = g_hash_table_lookup(rows, &found);
        if (!row) {
            g_hash_table_add(rows, row = g_memdup2(&found, sizeof found));
            g_ptr_array_add(holders, row);
        }
        row->weight += weights[stack];
    }
    g_ptr_array_sort(holders, compare_weights);
    return true;
}

GPtrArray *holders_find(const struct profile *profile)
{
    uint16_t stream = profile_find_stream(profile, STREAM_HOLDER);
    if (!stream || !profile_shows_stream(profile, STREAM_LOCK))
        return NULL;
    GPtrArray *holders = g_ptr_array_new_with_free_func(g_free);
    profile_visit_stream(profile, stream, sum_holders, holders);
    return holders;
}

void holders_print(const struct ink *ink, const GPtrArray *holders)
{
    uint64_t total = 0;
    bool has_classes = false;
    const struct holder *const *all = (const struct holder *const *)holders->pdata;
    for (size_t i = 0; i < holders->len; i++) {
        total += all[i]->weight;
        has_classes |= all[i]->labels[0] != all[0]->labels[0];
    }
    if (total == 0)
        return;
    ink_print(ink, INK_TITLE, "\n%7s  Meanwhile the lock's holder was in\n", "Share");
    for (size_t i = 0; i < MIN(holders->len, SHOWN_ROWS); i++) {
        const struct holder *holder = holders->pdata[i];
        ink_print(ink, holder->weight > total / 20 ? INK_HOT : INK_PLAIN, "%7s  ",
                  FIGURE_SHARE(holder->weight, total));
        for (size_t j = 1; j <= SHOWN_FRAMES && holder->labels[j]; j++)
            ink_print(ink, j == 1 ? INK_PLAIN : INK_FAINT, "%s%s", j == 1 ? "" : " ← ",
                      holder->labels[j]);
        if (has_classes)
            ink_print(ink, INK_PLAIN, "  [%s]", holder->labels[0]);
        fputc('\n', ink->stream);
    }
    ink_print(ink, INK_FAINT, "%9s--event " STREAM_HOLDER " has their whole stacks\n", "");
}

json_t *holders_json(const GPtrArray *holders)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < holders->len; i++) {
        const struct holder *holder = holders->pdata[i];
        json_t *frames = json_array();
        for (size_t j = 1; j <= SHOWN_FRAMES && holder->labels[j]; j++)
            json_array_append_new(frames, json_string(holder->labels[j]));
        json_array_append_new(rows, json_pack("{ss so sI}", "class", holder->labels[0], "frames",
                                              frames, "nanoseconds", (json_int_t)holder->weight));
    }
    return rows;
}
