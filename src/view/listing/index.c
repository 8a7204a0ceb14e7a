#include "view/listing/index.h"

#include "base/containers/search.h"
#include "base/containers/sort.h"
#include "view/counts.h"
#include "view/stack_walk.h"

struct listing_index {
    const struct profile *profile;
    uint32_t code_count;
    uint64_t total;
    uint64_t *code_samples;
    uint64_t *counts;                /* of events, by location */
    GArray *hits;                    /* by code, then offset */
    uint32_t *first_hit;             /* for each code, and one more */
    GArray *version_numbers;         /* by code, with those that came later */
    struct row_table version_counts; /* by function and process */
    uint32_t *invalidations;         /* by code: the number of a marker, from 1 */
    GArray *by_address;              /* of codes; made when first needed */
};

enum {
    /* How far back a search by address looks among ranges that nest or were reused. */
    MOST_OVERLAPS = 64
};

static bool is_in_kernel(const struct profile *profile, const struct profile_stack *stack)
{
    return profile_code(profile, profile_location(profile, stack->location)->code)->kind ==
           CODE_KERNEL;
}

struct counter {
    const struct profile *profile;
    const uint64_t *self, *total; /* by stack */
    uint32_t *depths;             /* by location: how often the stack at hand holds it */
    struct listing_hit *hits;     /* by location */
};

static void enter(void *context, uint32_t id, G_GNUC_UNUSED bool is_sampled)
{
    const struct counter *counter = context;
    const struct profile_stack *stack = profile_stack(counter->profile, id);
    const struct profile_stack *caller = profile_stack(counter->profile, stack->caller);
    counter->hits[stack->location].samples += counter->self[id];
    if (counter->depths[stack->location]++ == 0)
        counter->hits[stack->location].call_samples += counter->total[id] - counter->self[id];
    if (is_in_kernel(counter->profile, stack) && !is_in_kernel(counter->profile, caller)) {
        struct listing_hit *entry = &counter->hits[caller->location];
        entry->kernel_samples += counter->total[id];
        entry->call_samples -= MIN(entry->call_samples, counter->total[id]);
    }
}

static void leave(void *context, uint32_t id)
{
    const struct counter *counter = context;
    counter->depths[profile_stack(counter->profile, id)->location]--;
}

static struct listing_hit *count_by_location(const struct profile *profile)
{
    const uint64_t *self = profile_sums(profile)->by_stack;
    g_autofree uint64_t *total = stack_totals(profile, self, 1);
    g_autofree uint32_t *depths = g_new0(uint32_t, profile->locations->len);
    struct counter counter = {profile, self, total, depths,
                              g_new0(struct listing_hit, profile->locations->len)};
    stack_walk(profile, (struct stack_visitor){enter, leave, &counter});
    return counter.hits;
}

static uint64_t *count_events(const struct profile *profile)
{
    size_t width = profile->events->len;
    g_autofree uint64_t *by_stack = counts_by_stack(profile);
    uint64_t *counts = g_new0(uint64_t, width * profile->locations->len);
    for (uint32_t id = profile->stacks->len; by_stack && id-- > 1;) {
        const struct profile_stack *stack = profile_stack(profile, id);
        counts_add(profile,
                   is_in_kernel(profile, stack) ? &by_stack[width * stack->caller]
                                                : &counts[width * stack->location],
                   &by_stack[width * id]);
    }
    return counts;
}

static bool has_counts(const struct listing_index *index, uint32_t location)
{
    for (size_t i = 0; i < index->profile->events->len; i++)
        if (listing_index_counts(index, location)[i])
            return true;
    return false;
}

static int compare_hits(const void *a, const void *b, void *profile)
{
    const struct profile_location *left =
        profile_location(profile, ((const struct listing_hit *)a)->location);
    const struct profile_location *right =
        profile_location(profile, ((const struct listing_hit *)b)->location);
    if (left->code != right->code)
        return COMPARE(left->code, right->code);
    if (left->offset != right->offset)
        return COMPARE(left->offset, right->offset);
    return COMPARE(left->source, right->source);
}

static void number_new_versions(struct listing_index *index)
{
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = MAX(index->version_numbers->len, 1); id < index->profile->codes->len; id++)
        g_array_append_val(order, id);
    profile_sort_by_load_time(index->profile, order);
    g_array_set_size(index->version_numbers, index->profile->codes->len);
    for (size_t i = 0; i < order->len; i++) {
        uint32_t id = g_array_index(order, uint32_t, i);
        const struct profile_code *code = profile_code(index->profile, id);
        g_array_index(index->version_numbers, uint32_t, id) =
            ++*row_table_slot(&index->version_counts, code->function, code->pid);
    }
}

static uint32_t *find_invalidations(const struct profile *profile)
{
    uint32_t *first = g_new0(uint32_t, profile->codes->len);
    for (size_t i = profile->markers->len; i-- > 0;) {
        const struct profile_marker *marker =
            &g_array_index(profile->markers, struct profile_marker, i);
        if (marker->kind == MARKER_DEOPTIMIZED || marker->kind == MARKER_SUPERSEDED)
            first[marker->code] = i + 1;
    }
    return first;
}

struct listing_index *listing_index_create(const struct profile *profile)
{
    struct listing_index *index = g_new(struct listing_index, 1);
    *index = (struct listing_index){
        .profile = profile,
        .code_count = profile->codes->len,
        .code_samples = g_new0(uint64_t, profile->codes->len),
        .counts = count_events(profile),
        .hits = g_array_sized_new(false, false, sizeof(struct listing_hit), 1),
        .invalidations = find_invalidations(profile),
        .first_hit = g_new0(uint32_t, profile->codes->len + 1),
        .version_numbers = g_array_new(false, true, sizeof(uint32_t)),
    };
    number_new_versions(index);
    g_autofree struct listing_hit *hits = count_by_location(profile);
    for (uint32_t id = 1; id < profile->locations->len; id++) {
        if (!hits[id].samples && !hits[id].call_samples && !hits[id].kernel_samples &&
            !has_counts(index, id))
            continue;
        uint32_t code = profile_location(profile, id)->code;
        hits[id].location = id;
        g_array_append_val(index->hits, hits[id]);
        index->first_hit[code + 1]++;
        index->code_samples[code] += hits[id].samples;
        index->total += hits[id].samples;
    }
    sort_if_needed(index->hits, compare_hits, (void *)profile);
    for (uint32_t code = 0; code < index->code_count; code++)
        index->first_hit[code + 1] += index->first_hit[code];
    return index;
}

void listing_index_destroy(struct listing_index *index)
{
    if (!index)
        return;
    g_free(index->code_samples);
    g_free(index->counts);
    g_array_unref(index->hits);
    g_free(index->first_hit);
    g_free(index->invalidations);
    g_array_unref(index->version_numbers);
    row_table_clear(&index->version_counts);
    g_clear_pointer(&index->by_address, g_array_unref);
    g_free(index);
}

const struct profile *listing_index_profile(const struct listing_index *index)
{
    return index->profile;
}

uint64_t listing_index_samples(const struct listing_index *index, uint32_t code)
{
    return code < index->code_count ? index->code_samples[code] : 0;
}

uint64_t listing_index_total(const struct listing_index *index)
{
    return index->total;
}

const struct listing_hit *listing_index_hits(const struct listing_index *index, uint32_t code,
                                             size_t *count)
{
    bool is_known = code < index->code_count;
    *count = is_known ? index->first_hit[code + 1] - index->first_hit[code] : 0;
    return &g_array_index(index->hits, struct listing_hit, is_known ? index->first_hit[code] : 0);
}

const uint64_t *listing_index_counts(const struct listing_index *index, uint32_t location)
{
    return index->counts ? &index->counts[(size_t)location * index->profile->events->len] : NULL;
}

struct listing_version listing_index_version(const struct listing_index *index, uint32_t code)
{
    const struct profile_code *row = profile_code(index->profile, code);
    return (struct listing_version){g_array_index(index->version_numbers, uint32_t, code),
                                    row_table_get(&index->version_counts, row->function, row->pid)};
}

/* Generated code has its process's addresses, and native code its file's. */
static uint64_t space_of(const struct profile_code *code)
{
    bool is_in_file = !code->pid && !(code->flags & PROFILE_CODE_GENERATED);
    return is_in_file ? (uint64_t)code->module << 32 : code->pid;
}

static int compare_places(const struct profile_code *code, uint64_t space, uint64_t address)
{
    return space_of(code) != space ? COMPARE(space_of(code), space)
                                   : COMPARE(code->address, address);
}

static int compare_addresses(const void *a, const void *b, void *profile)
{
    const struct profile_code *right = profile_code(profile, *(const uint32_t *)b);
    return compare_places(profile_code(profile, *(const uint32_t *)a), space_of(right),
                          right->address);
}

static GArray *sort_by_address(const struct listing_index *index)
{
    GArray *codes = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = 1; id < index->version_numbers->len; id++)
        if (profile_code(index->profile, id)->kind != CODE_UNKNOWN)
            g_array_append_val(codes, id);
    sort_if_needed(codes, compare_addresses, (void *)index->profile);
    return codes;
}

static size_t count_up_to(const struct listing_index *index, uint64_t space, uint64_t address)
{
    const uint32_t *codes = (const uint32_t *)index->by_address->data;
    return SEARCH_COUNT(index->by_address->len, i,
                        compare_places(profile_code(index->profile, codes[i]), space, address) <=
                            0);
}

void listing_index_update(struct listing_index *index)
{
    uint32_t first = index->version_numbers->len;
    number_new_versions(index);
    for (uint32_t id = first; index->by_address && id < index->profile->codes->len; id++) {
        const struct profile_code *code = profile_code(index->profile, id);
        g_array_insert_val(index->by_address, count_up_to(index, space_of(code), code->address),
                           id);
    }
}

/* The last code to be loaded before `time` is the best, and else the first one after it. */
static bool is_better_at(const struct profile_code *code, const struct profile_code *best,
                         uint64_t time)
{
    if (best->load_time > time)
        return code->load_time < best->load_time;
    return code->load_time <= time && code->load_time > best->load_time;
}

uint32_t listing_index_code_at(struct listing_index *index, uint32_t from, uint64_t address)
{
    if (!index->by_address)
        index->by_address = sort_by_address(index);
    const struct profile *profile = index->profile;
    const struct profile_code *user = profile_code(profile, from);
    const uint32_t *codes = (const uint32_t *)index->by_address->data;

    size_t low = count_up_to(index, space_of(user), address);
    uint32_t best = 0;
    for (size_t i = low; i > 0 && low - i < MOST_OVERLAPS; i--) {
        const struct profile_code *code = profile_code(profile, codes[i - 1]);
        bool was_gone = code->unload_time && code->unload_time <= user->load_time;
        if (space_of(code) == space_of(user) && address - code->address < code->size && !was_gone &&
            (!best || is_better_at(code, profile_code(profile, best), user->load_time)))
            best = codes[i - 1];
    }
    return best;
}

const struct profile_marker *listing_index_invalidation(const struct listing_index *index,
                                                        uint32_t code)
{
    uint32_t number = code < index->code_count ? index->invalidations[code] : 0;
    return number ? &g_array_index(index->profile->markers, struct profile_marker, number - 1)
                  : NULL;
}

const char *listing_invalidation_reason(const struct profile_marker *marker)
{
    if (marker->kind == MARKER_SUPERSEDED)
        return "superseded";
    return *marker->detail ? marker->detail : "reason not known";
}
