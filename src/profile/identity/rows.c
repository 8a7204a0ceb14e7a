#include "profile/identity/rows.h"

#include <string.h>

#define WHAT (FACT(NAME) | FACT(SIGNATURE) | FACT(LINKAGE))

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

static bool is_tail(const char *path, const char *tail)
{
    return strlen(path) > strlen(tail) && g_str_has_suffix(path, tail) &&
           path[strlen(path) - strlen(tail) - 1] == '/';
}

/* A build with relative paths may call one header both `elf/a.h` and `a.h`. */
static void join_spellings(GPtrArray *list, const struct fact_texts *texts)
{
    const unsigned mask = WHAT | FACT(MODULE) | FACT(FILE_NAME) | FACT(LINE);
    struct fact_group rest = function_facts_sort(list, mask), group;
    while ((group = fact_group_take(&rest, mask)).count) {
        struct function_facts *first = group.members[0];
        for (size_t i = 1; i < group.count; i++) {
            const char *one = fact_text(texts, first, FACT_FILE);
            const char *other = fact_text(texts, group.members[i], FACT_FILE);
            if (!(first->has_code && group.members[i]->has_code) && !first->is_script &&
                (is_tail(one, other) || is_tail(other, one)))
                function_facts_join(group.members[i], first);
        }
    }
}

void function_rows_join(GPtrArray *list, const struct fact_texts *texts)
{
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
    join_spellings(namesakes, texts);
    join_incomplete(namesakes, WHAT | FACT(MODULE), FACT(FILE));
    join_incomplete(namesakes, FACT(NAME) | where, FACT(SIGNATURE));
    join_incomplete(namesakes, FACT(NAME) | FACT(MODULE),
                    FACT(SIGNATURE) | FACT(FILE) | FACT(DETAIL));
    join_inlined(namesakes);
    function_facts_sort(list, 0);
}
