#include "base/containers/diff.h"

GHashTable *diff_numbers_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

uint32_t diff_number(GHashTable *numbers, char *text)
{
    uint32_t number =
        GPOINTER_TO_UINT(g_hash_table_lookup(numbers, text)) ?: g_hash_table_size(numbers) + 1;
    g_hash_table_insert(numbers, text, GUINT_TO_POINTER(number));
    return number;
}

static void repeat(GByteArray *steps, enum diff_step step, size_t count)
{
    for (; count > 0; count--)
        g_byte_array_append(steps, &(uint8_t){step}, 1);
}

/* For each pair of places, the first step towards the heaviest common subsequence of the rest. */
static uint8_t *choose_steps(struct diff_side before, struct diff_side after,
                             const uint32_t *weights)
{
    uint8_t *choices = g_malloc(before.count * after.count);
    g_autofree uint64_t *best = g_new0(uint64_t, after.count + 1);
    for (size_t i = before.count; i-- > 0;) {
        uint64_t weight = weights ? weights[i] : 1, below = 0;
        for (size_t j = after.count; j-- > 0;) {
            uint64_t kept = before.items[i] == after.items[j] ? below + weight : 0;
            below = best[j];
            best[j] = MAX(kept, MAX(below, best[j + 1]));
            choices[i * after.count + j] = kept && best[j] == kept ? DIFF_KEPT
                                           : best[j] == below      ? DIFF_REMOVED
                                                                   : DIFF_ADDED;
        }
    }
    return choices;
}

bool diff_align(struct diff_request request, GByteArray *steps)
{
    struct diff_side before = request.before, after = request.after;
    size_t shorter = MIN(before.count, after.count), head = 0, tail = 0;
    while (head < shorter && before.items[head] == after.items[head])
        head++;
    while (head + tail < shorter &&
           before.items[before.count - tail - 1] == after.items[after.count - tail - 1])
        tail++;
    before = (struct diff_side){before.items + head, before.count - head - tail};
    after = (struct diff_side){after.items + head, after.count - head - tail};

    bool fits = before.count * after.count <= request.max_cells;
    g_autofree uint8_t *choices =
        fits ? choose_steps(before, after, request.weights ? request.weights + head : NULL) : NULL;
    repeat(steps, DIFF_KEPT, head);
    size_t i = 0, j = 0;
    while (fits && i < before.count && j < after.count) {
        enum diff_step step = choices[i * after.count + j];
        repeat(steps, step, 1);
        i += step != DIFF_ADDED;
        j += step != DIFF_REMOVED;
    }
    repeat(steps, DIFF_REMOVED, before.count - i);
    repeat(steps, DIFF_ADDED, after.count - j);
    repeat(steps, DIFF_KEPT, tail);
    return fits;
}
