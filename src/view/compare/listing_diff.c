#include "view/compare/listing_diff.h"

#include "base/containers/diff.h"
#include "base/error.h"
#include "profile/focus.h"
#include "view/compare/verdict.h"
#include "view/filter.h"

enum {
    MAX_CELLS = 1 << 26
};

static const struct profile *profile_of(const struct listing_diff *diff, int side)
{
    return diff->comparison->sides[side].profile;
}

static const char *label_of(const struct profile *profile, uint32_t code)
{
    return profile_function(profile, profile_code(profile, code)->function)->label;
}

/* From the label of each function that matches to the samples in its own code. */
static GHashTable *sum_matches(const struct listing_index *index, const char *pattern)
{
    const struct profile *profile = listing_index_profile(index);
    g_autofree bool *selected = focus_select_functions(profile, pattern);
    GHashTable *sums = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        if (!selected[profile_code(profile, id)->function] || !listing_index_samples(index, id))
            continue;
        char *label = (char *)label_of(profile, id);
        size_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(sums, label));
        g_hash_table_insert(sums, label, GSIZE_TO_POINTER(sum + listing_index_samples(index, id)));
    }
    return sums;
}

static const char *hottest_label(GHashTable *sums, GHashTable *others)
{
    const char *best = NULL;
    size_t most = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, sums);
    for (void *label, *own; g_hash_table_iter_next(&each, &label, &own);) {
        size_t other = GPOINTER_TO_SIZE(g_hash_table_lookup(others, label));
        if (other && GPOINTER_TO_SIZE(own) + other > most) {
            most = GPOINTER_TO_SIZE(own) + other;
            best = label;
        }
    }
    return best;
}

static const char *where(int side)
{
    return side == BEFORE ? "in the first file" : "in the second file";
}

/* One that both sides have. Only if there is none are two functions compared. */
static bool choose_labels(const struct listing_diff *diff, const char *pattern,
                          const char *labels[2], GError **error)
{
    g_autoptr(GHashTable) old = sum_matches(diff->indexes[BEFORE], pattern);
    g_autoptr(GHashTable) new = sum_matches(diff->indexes[AFTER], pattern);
    for (int side = BEFORE; side <= AFTER; side++) {
        GHashTable *own = side == BEFORE ? old : new;
        labels[side] = hottest_label(old, new) ?: hottest_label(own, own);
        if (!labels[side]) {
            filter_no_function(profile_of(diff, side), pattern, error);
            error_prefix(error, "among the code with samples of its own %s", where(side));
            return false;
        }
    }
    return true;
}

static struct edited_listing *hottest_version(struct listing_index *index, const char *label)
{
    const struct profile *profile = listing_index_profile(index);
    g_autofree uint32_t *bodies = edited_listing_find_bodies(profile);
    g_autofree uint64_t *samples = g_new0(uint64_t, profile->codes->len);
    uint32_t best = 0, detours = 0;
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        if (!g_str_equal(label_of(profile, id), label))
            continue;
        samples[bodies[id]] += listing_index_samples(index, id);
        best = samples[bodies[id]] > samples[best] ? bodies[id] : best;
    }
    for (uint32_t id = best + 1; !detours && id < profile->codes->len; id++)
        detours = bodies[id] == best ? id : 0;
    return edited_listing_create(index, best, detours);
}

/* Lines are equal if their texts are, apart from addresses and the numbers of labels. */
static uint32_t *number_lines(const GPtrArray *lines, GHashTable *numbers)
{
    g_autoptr(GRegex) varying = g_regex_new("\\.L\\d+|0x[0-9a-f]{7,}", 0, 0, NULL);
    uint32_t *result = g_new(uint32_t, lines->len + 1);
    for (size_t i = 0; i < lines->len; i++) {
        const struct listing_line *line = lines->pdata[i];
        result[i] =
            diff_number(numbers, g_regex_replace_literal(varying, line->text, -1, 0, "?", 0, NULL));
    }
    return result;
}

static GArray *align(const GPtrArray *before, const GPtrArray *after)
{
    g_autoptr(GHashTable) numbers = diff_numbers_create();
    g_autofree uint32_t *old_lines = number_lines(before, numbers);
    g_autofree uint32_t *new_lines = number_lines(after, numbers);
    g_autoptr(GByteArray) steps = g_byte_array_new();
    diff_align((struct diff_request){{old_lines, before->len},
                                     {new_lines, after->len},
                                     .max_cells = MAX_CELLS},
               steps);

    GArray *pairs = g_array_new(false, false, sizeof(struct listing_pair));
    uint32_t next[2] = {0};
    for (size_t i = 0; i < steps->len; i++) {
        struct listing_pair pair;
        pair.lines[BEFORE] = steps->data[i] == DIFF_ADDED ? NULL : before->pdata[next[BEFORE]++];
        pair.lines[AFTER] = steps->data[i] == DIFF_REMOVED ? NULL : after->pdata[next[AFTER]++];
        g_array_append_val(pairs, pair);
    }
    return pairs;
}

static const struct listing_pair *pair_at(const struct listing_diff *diff, size_t index)
{
    return &g_array_index(diff->pairs, struct listing_pair, index);
}

/* The stacks that end in the function, or in what is inlined there, each with its row. */
static GArray *find_stacks(const struct listing_diff *diff, int side, const char *label)
{
    const struct profile *profile = profile_of(diff, side);
    g_autofree bool *is_inside = g_new0(bool, profile->sources->len);
    for (uint32_t id = 1; id < profile->sources->len; id++) {
        const struct profile_source *source = profile_source(profile, id);
        is_inside[id] = is_inside[source->caller] ||
                        g_str_equal(profile_function(profile, source->function)->label, label);
    }
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < diff->pairs->len; i++)
        g_hash_table_insert(rows, (void *)pair_at(diff, i)->lines[side], GSIZE_TO_POINTER(i));
    GArray *found = g_array_new(false, false, sizeof(struct contribution));
    for (uint32_t id = 1; id < profile->stacks->len; id++) {
        const struct profile_location *place =
            profile_location(profile, profile_stack(profile, id)->location);
        const struct listing_line *line = edited_listing_line_of(diff->listings[side], place);
        uint32_t row = line ? GPOINTER_TO_SIZE(g_hash_table_lookup(rows, line)) : diff->pairs->len;
        if (line || is_inside[place->source])
            g_array_append_val(found, ((struct contribution){id, row}));
    }
    return found;
}

static void judge(struct listing_diff *diff, const char *const labels[2])
{
    g_autoptr(GArray) old = find_stacks(diff, BEFORE, labels[BEFORE]);
    g_autoptr(GArray) new = find_stacks(diff, AFTER, labels[AFTER]);
    const struct contributions contributions[2] = {{.list = old}, {.list = new}};
    diff->rows = g_new0(struct comparison_row, diff->pairs->len + 1);
    verdict_judge(diff->comparison, contributions, diff->rows, diff->pairs->len + 1);
    for (int side = BEFORE; side <= AFTER; side++)
        for (size_t i = 0; i < contributions[side].list->len; i++)
            g_array_index(contributions[side].list, struct contribution, i).row = 0;
    diff->whole.name = labels[AFTER];
    verdict_judge(diff->comparison, contributions, &diff->whole, 1);
}

struct listing_diff *listing_diff_create(const struct comparison *comparison, const char *pattern,
                                         GError **error)
{
    AUTO(listing_diff) diff = g_new0(struct listing_diff, 1);
    diff->comparison = comparison;
    for (int side = BEFORE; side <= AFTER; side++)
        diff->indexes[side] = listing_index_create(profile_of(diff, side));
    const char *labels[2] = {0};
    if (!choose_labels(diff, pattern, labels, error))
        return NULL;
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct edited_listing *listing = diff->listings[side] =
            hottest_version(diff->indexes[side], labels[side]);
        if (listing->body->missing && !listing->detours) {
            error_set(error, "no instructions %s: %s; leave out the pattern to compare functions",
                      where(side), listing->body->missing);
            return NULL;
        }
    }
    diff->pairs = align(diff->listings[BEFORE]->lines, diff->listings[AFTER]->lines);
    judge(diff, labels);
    return g_steal_pointer(&diff);
}

void listing_diff_destroy(struct listing_diff *diff)
{
    for (int side = BEFORE; side <= AFTER; side++) {
        g_clear_pointer(&diff->listings[side], edited_listing_destroy);
        g_clear_pointer(&diff->indexes[side], listing_index_destroy);
    }
    g_clear_pointer(&diff->pairs, g_array_unref);
    g_free(diff->rows);
    g_free(diff);
}
