#include "profile/identity/pairing.h"

#include <string.h>

#include "base/containers/search.h"

struct pairing {
    const struct fact_texts *texts;
    GPtrArray *unpaired[2];
    struct id_table places; /* the scripts and modules that each run has */
};

static uint64_t place_of(const struct function_facts *facts)
{
    return facts->of[facts->is_script ? FACT_FILE : FACT_MODULE];
}

static bool conflict(const struct function_facts *old, const struct function_facts *new,
                     enum fact fact)
{
    return old->of[fact] && new->of[fact] && old->of[fact] != new->of[fact];
}

static bool agree(const struct function_facts *old, const struct function_facts *new,
                  enum fact fact)
{
    return old->of[fact] && old->of[fact] == new->of[fact];
}

static bool may_pair(const struct pairing *pairing, const struct function_facts *old,
                     const struct function_facts *new)
{
    bool is_same_version = agree(old, new, FACT_VERSION);
    bool is_same_line = agree(old, new, FACT_FILE_NAME) && agree(old, new, FACT_LINE);
    /* Parameters that change in place are an edit. Otherwise these are two overloads. */
    if (conflict(old, new, FACT_SIGNATURE) || conflict(old, new, FACT_LINKAGE))
        return is_same_line && (!is_same_version || old->is_mangled != new->is_mangled);
    if (is_same_version && old->is_script)
        return !conflict(old, new, FACT_LINE) && !conflict(old, new, FACT_DETAIL);
    if (is_same_version)
        return old->is_known_by_type ||
               (!conflict(old, new, FACT_FILE) && !conflict(old, new, FACT_DETAIL) &&
                (old->is_mangled || !conflict(old, new, FACT_LINE)));
    /* A script or module that both runs have is not another one under a new name. */
    bool is_inlined = !old->has_code || !new->has_code;
    return place_of(old) == place_of(new) || !place_of(old) || !place_of(new) ||
           (is_inlined && agree(old, new, FACT_FILE)) ||
           (!id_table_get(&pairing->places, place_of(old), 1) &&
            !id_table_get(&pairing->places, place_of(new), 0));
}

static void try_pair(const struct pairing *pairing, struct function_facts *old,
                     struct function_facts *new)
{
    if (!may_pair(pairing, old, new))
        return;
    function_facts_join(old, new);
    new->is_paired = true;
}

static int compare_positions(const struct function_facts *left, const struct function_facts *right)
{
    return COMPARE(left->of[FACT_LINE], right->of[FACT_LINE])
               ?: conflict(left, right, FACT_DETAIL)
                  ? COMPARE(left->of[FACT_DETAIL], right->of[FACT_DETAIL])
                  : 0;
}

static int compare_places(const void *a, const void *b, void *texts)
{
    const struct function_facts *left = *(struct function_facts *const *)a;
    const struct function_facts *right = *(struct function_facts *const *)b;
    return strcmp(fact_text(texts, left, FACT_MODULE), fact_text(texts, right, FACT_MODULE))
               ?: strcmp(fact_text(texts, left, FACT_FILE), fact_text(texts, right, FACT_FILE))
               ?: function_facts_compare(left, right, FACT(LINE) | FACT(DETAIL));
}

static bool is_in_one_place(struct fact_group group)
{
    return !fact_group_differs(group, FACT_FILE) && !fact_group_differs(group, FACT_MODULE);
}

static void pair_same_positions(struct pairing *pairing, const struct fact_group groups[2])
{
    for (size_t i = 0, j = 0; i < groups[0].count && j < groups[1].count;) {
        int order = compare_positions(groups[0].members[i], groups[1].members[j]);
        if (order == 0)
            try_pair(pairing, groups[0].members[i], groups[1].members[j]);
        i += order <= 0;
        j += order >= 0;
    }
}

static uint64_t distance(const struct function_facts *left, const struct function_facts *right)
{
    enum fact fact = left->of[FACT_LINE] ? FACT_LINE : FACT_DETAIL;
    return MAX(left->of[fact], right->of[fact]) - MIN(left->of[fact], right->of[fact]);
}

/* Edits move functions but keep their order. Of the larger group, the farthest are left over. */
static void pair_in_order(struct pairing *pairing, const struct fact_group groups[2])
{
    bool is_first_larger = groups[0].count > groups[1].count;
    struct fact_group few = groups[is_first_larger], many = groups[!is_first_larger];
    for (size_t i = 0, j = 0; i < few.count; i++, j++) {
        while (many.count - j > few.count - i && distance(few.members[i], many.members[j + 1]) <
                                                     distance(few.members[i], many.members[j]))
            j++;
        try_pair(pairing, is_first_larger ? many.members[j] : few.members[i],
                 is_first_larger ? few.members[i] : many.members[j]);
    }
}

/* The groups agree in `mask`. */
static void pair_groups(struct pairing *pairing, const struct fact_group groups[2], unsigned mask)
{
    for (int side = 0; side < 2; side++)
        g_qsort_with_data(groups[side].members, groups[side].count, sizeof(void *), compare_places,
                          (void *)pairing->texts);
    bool are_as_many = groups[0].count == groups[1].count;
    if (!is_in_one_place(groups[0]) || !is_in_one_place(groups[1])) {
        if (are_as_many && mask & (FACT(FILE_NAME) | FACT(MODULE_NAME)))
            pair_in_order(pairing, groups);
    } else if (conflict(groups[0].members[0], groups[1].members[0], FACT_VERSION) ||
               (are_as_many && groups[0].count == 1)) {
        pair_in_order(pairing, groups);
    } else {
        pair_same_positions(pairing, groups);
    }
}

static void pair_by(struct pairing *pairing, unsigned mask)
{
    GPtrArray *after = pairing->unpaired[1];
    for (size_t i = after->len; i-- > 0;)
        if (((struct function_facts *)after->pdata[i])->is_paired)
            g_ptr_array_remove_index_fast(after, i);
    struct fact_group rest[2] = {function_facts_sort(pairing->unpaired[0], mask),
                                 function_facts_sort(after, mask)};
    while (rest[0].count && rest[1].count) {
        int order = function_facts_compare(rest[0].members[0], rest[1].members[0], mask);
        struct fact_group groups[2] = {0};
        if (order <= 0)
            groups[0] = fact_group_take(&rest[0], mask);
        if (order >= 0)
            groups[1] = fact_group_take(&rest[1], mask);
        if (order == 0)
            pair_groups(pairing, groups, mask);
    }
}

void function_pairing_join(const GPtrArray *before, const GPtrArray *after,
                           const struct fact_texts *texts)
{
    const unsigned what = FACT(NAME) | FACT(SIGNATURE) | FACT(LINKAGE);
    /* From the surest evidence to the weakest. */
    const unsigned masks[] = {
        what | FACT(MODULE) | FACT(FILE),
        what | FACT(MODULE_NAME) | FACT(FILE),
        what | FACT(FILE),
        what | FACT(MODULE_NAME) | FACT(FILE_NAME),
        what | FACT(FILE_NAME),
        what | FACT(MODULE_NAME),
        what,
        FACT(NAME) | FACT(FILE_NAME) | FACT(LINE),
        FACT(NAME),
    };
    g_autoptr(GPtrArray) old = g_ptr_array_copy((GPtrArray *)before, NULL, NULL);
    g_autoptr(GPtrArray) new = g_ptr_array_copy((GPtrArray *)after, NULL, NULL);
    struct pairing pairing = {texts, .unpaired = {old, new}};
    for (uint32_t side = 0; side < 2; side++)
        for (size_t i = 0; i < pairing.unpaired[side]->len; i++)
            *id_table_slot(&pairing.places, place_of(pairing.unpaired[side]->pdata[i]), side) = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(masks); i++)
        pair_by(&pairing, masks[i]);
    id_table_clear(&pairing.places);
}
