/* Finds the rows of one profile that are one function. */
#include "profile/identity.h"

#include <string.h>

#include "profile/function_labels.h"
#include "profile/function_pairing.h"

#define WHAT (FACT(NAME) | FACT(SIGNATURE) | FACT(LINKAGE))

struct side {
    struct profile *profile;
    struct function_facts *rows;
    GPtrArray *functions; /* the rows that stand for one */
};

static void side_clear(struct side *side)
{
    g_free(side->rows);
    g_ptr_array_unref(side->functions);
}

/* Without debug information, static functions of one name in one module have shared a row. */
static void split_by_address(struct profile *profile)
{
    AUTO_CLEAR(row_table) rows = {0};
    g_autofree bool *is_taken = g_new0(bool, profile->functions->len);
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        struct profile_code *code = profile_code(profile, id);
        if (!profile_code_is_known_by_address(profile, code))
            continue;
        uint32_t *row = row_table_slot(&rows, code->function, code->address);
        if (!*row && is_taken[code->function]) {
            struct profile_function copy = *profile_function(profile, code->function);
            *row = g_array_append_val(profile->functions, copy)->len - 1;
        }
        is_taken[code->function] = true;
        code->function = *row = *row ?: code->function;
    }
    for (uint32_t id = 1; id < profile->locations->len; id++) {
        struct profile_location *location = profile_location(profile, id);
        const struct profile_code *code = profile_code(profile, location->code);
        struct profile_source source = *profile_source(profile, location->source);
        if (source.function != code->function && !source.caller &&
            profile_code_is_known_by_address(profile, code)) {
            source.function = code->function;
            location->source = profile_intern_source(profile, source);
        }
    }
}

static bool is_qualified_form(const char *qualified, const char *name)
{
    size_t length = strlen(qualified) - strlen(name);
    return g_str_has_suffix(qualified, name) && (length == 0 || qualified[length - 1] == ':');
}

/* GCC gives the inlined copies of an internal function only its bare name, file and line. */
static void name_inlined_copies(GPtrArray *list, const struct fact_texts *texts)
{
    const unsigned place = FACT(FILE) | FACT(LINE);
    struct fact_group rest = function_facts_sort(list, place), group;
    while ((group = fact_group_take(&rest, place)).count) {
        const struct function_facts *named = NULL;
        bool is_clear = group.members[0]->of[FACT_FILE] && group.members[0]->of[FACT_LINE];
        for (size_t i = 0; is_clear && i < group.count; i++) {
            if (!group.members[i]->is_mangled)
                continue;
            is_clear = !named || function_facts_compare(named, group.members[i], WHAT) == 0;
            named = group.members[i];
        }
        for (size_t i = 0; is_clear && named && i < group.count; i++) {
            struct function_facts *copy = group.members[i];
            if (copy->has_code || copy->is_mangled ||
                !is_qualified_form(fact_text(texts, named, FACT_NAME), copy->full_name))
                continue;
            copy->of[FACT_NAME] = named->of[FACT_NAME];
            copy->of[FACT_SIGNATURE] = named->of[FACT_SIGNATURE];
            copy->full_name = named->full_name;
            copy->is_mangled = true;
            copy->is_known_by_type = named->is_known_by_type;
        }
    }
}

static void join_all(struct fact_group group)
{
    for (size_t i = 1; i < group.count; i++)
        function_facts_join(group.members[i], group.members[0]);
}

static void join_equal(GPtrArray *list, unsigned mask)
{
    struct fact_group rest = function_facts_sort(list, mask), group;
    while ((group = fact_group_take(&rest, mask)).count)
        join_all(group);
}

static bool is_in_each_build_once(struct fact_group group)
{
    AUTO_CLEAR(id_table) seen = {0};
    for (size_t i = 0; i < group.count; i++)
        if ((*id_table_slot(&seen, group.members[i]->of[FACT_VERSION], 0))++)
            return false;
    return true;
}

/* Merged files may hold several builds of a module, between which lines and addresses move. */
static void join_builds(GPtrArray *list)
{
    const unsigned mask = WHAT | FACT(MODULE) | FACT(FILE);
    struct fact_group rest = function_facts_sort(list, mask), group;
    while ((group = fact_group_take(&rest, mask)).count) {
        const struct function_facts *first = group.members[0];
        if (group.count > 1 && !first->is_script &&
            ((first->is_mangled && first->of[FACT_FILE]) || is_in_each_build_once(group)))
            join_all(group);
    }
}

static void join_by_type(GPtrArray *list)
{
    const unsigned mask = WHAT | FACT(MODULE);
    struct fact_group rest = function_facts_sort(list, mask), group;
    while ((group = fact_group_take(&rest, mask)).count)
        if (group.members[0]->is_known_by_type)
            join_all(group);
}

/* Rows that lack all the facts in `wanted` join the one row that has some, if there is only one. */
static void join_incomplete(GPtrArray *list, unsigned mask, unsigned wanted)
{
    struct fact_group rest = function_facts_sort(list, mask), group;
    while ((group = fact_group_take(&rest, mask)).count) {
        const struct function_facts blank = {.is_script = group.members[0]->is_script};
        struct function_facts *complete = NULL;
        size_t count = 0;
        for (size_t i = 0; i < group.count; i++) {
            if (function_facts_compare(group.members[i], &blank, wanted) != 0) {
                complete = group.members[i];
                count++;
            }
        }
        for (size_t i = 0; count == 1 && i < group.count; i++)
            if (group.members[i] != complete)
                function_facts_join(group.members[i], complete);
    }
}

/* A function from a header is the same in every module that has only inlined it. */
static void join_inlined(GPtrArray *list)
{
    const unsigned mask = WHAT | FACT(FILE) | FACT(LINE);
    struct fact_group rest = function_facts_sort(list, mask), group;
    while ((group = fact_group_take(&rest, mask)).count) {
        struct function_facts *leader = group.members[0];
        for (size_t i = 0; i < group.count; i++)
            leader = leader->has_code ? leader : group.members[i];
        for (size_t i = 0; leader->of[FACT_FILE] && !leader->is_script && i < group.count; i++)
            if (group.members[i] != leader && !group.members[i]->has_code)
                function_facts_join(group.members[i], leader);
    }
}

static struct side find_functions(struct profile *profile, struct fact_texts *texts)
{
    split_by_address(profile);
    struct side side = {profile, function_facts_gather(profile, texts), g_ptr_array_new()};
    GPtrArray *list = side.functions;
    for (uint32_t id = 1; id < profile->functions->len; id++)
        g_ptr_array_add(list, &side.rows[id]);
    name_inlined_copies(list, texts);

    /* Most names have one row, and need no more thought. */
    g_autoptr(GPtrArray) namesakes = g_ptr_array_new();
    struct fact_group rest = function_facts_sort(list, FACT(NAME)), group;
    while ((group = fact_group_take(&rest, FACT(NAME))).count)
        for (size_t i = 0; group.count > 1 && i < group.count; i++)
            g_ptr_array_add(namesakes, group.members[i]);

    const unsigned where = FACT(MODULE) | FACT(FILE) | FACT(LINE);
    join_equal(namesakes, WHAT | where | FACT(DETAIL));
    join_by_type(namesakes);
    join_incomplete(namesakes, WHAT | where, FACT(DETAIL));
    join_builds(namesakes);
    join_incomplete(namesakes, WHAT | FACT(MODULE), FACT(FILE));
    join_incomplete(namesakes, FACT(NAME) | where, FACT(SIGNATURE));
    join_incomplete(namesakes, FACT(NAME) | FACT(MODULE),
                    FACT(SIGNATURE) | FACT(FILE) | FACT(DETAIL));
    join_inlined(namesakes);
    function_facts_sort(list, 0);
    return side;
}

static void store_labels(const struct side *side)
{
    struct profile *profile = side->profile;
    g_hash_table_remove_all(profile->signatures);
    for (uint32_t id = 1; id < profile->functions->len; id++) {
        const struct function_facts *leader = function_facts_leader(&side->rows[id]);
        profile_set_label(profile, id, leader->label, leader->shown & FACT(SIGNATURE));
    }
}

void identity_settle(struct profile *profile)
{
    AUTO_CLEAR(fact_texts) texts = {0};
    AUTO_CLEAR(side) side = find_functions(profile, &texts);
    function_labels_choose(side.functions, &texts);
    store_labels(&side);
}

/* Its address is another in each run. */
static void merge_unknown_code(const struct side *side)
{
    for (uint32_t id = 1; id < side->profile->functions->len; id++)
        if (g_str_has_prefix(profile_function(side->profile, id)->name, "[unknown code at "))
            function_facts_leader(&side->rows[id])->label = "[unknown code]";
}

void identity_settle_pair(struct profile *before, struct profile *after)
{
    AUTO_CLEAR(fact_texts) texts = {0};
    AUTO_CLEAR(side) old = find_functions(before, &texts);
    AUTO_CLEAR(side) new = find_functions(after, &texts);
    function_pairing_join(old.functions, new.functions, &texts);
    g_ptr_array_extend(new.functions, old.functions, NULL, NULL);
    function_facts_sort(new.functions, 0);
    function_labels_choose(new.functions, &texts);
    merge_unknown_code(&old);
    merge_unknown_code(&new);
    store_labels(&old);
    store_labels(&new);
}
