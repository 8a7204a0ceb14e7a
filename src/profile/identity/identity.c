#include "profile/identity/identity.h"

#include <string.h>

#include "code/signature.h"
#include "profile/identity/labels.h"
#include "profile/identity/pairing.h"
#include "profile/identity/rows.h"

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

/* A script function is known by its place too. */
static uint32_t *count_of(struct row_table *counts, const struct profile_function *function,
                          const char *name)
{
    return row_table_slot(
        counts, profile_string_number(name),
        function->is_script ? (uint64_t)profile_string_number(function->file) << 32 | function->line
                            : 0);
}

static const char *stem_of(struct profile *profile, const struct profile_function *function)
{
    size_t length = signature_stem_length(function->name);
    return function->name[length] ? profile_string(profile, function->name, length)
                                  : function->name;
}

/* For each row, whether its label may have to change. Of a JIT's million functions, few do. */
static bool *find_doubtful(struct profile *profile)
{
    AUTO_CLEAR(row_table) counts = {0};
    for (uint32_t id = 1; id < profile->functions->len; id++) {
        const struct profile_function *function = profile_function(profile, id);
        ++*count_of(&counts, function, stem_of(profile, function));
    }
    bool *is_doubtful = g_new0(bool, profile->functions->len);
    for (uint32_t id = 1; id < profile->functions->len; id++) {
        const struct profile_function *function = profile_function(profile, id);
        /* What DWARF describes may have another name where it is inlined. */
        bool has_dwarf =
            !function->is_script && *function->file &&
            (g_str_has_prefix(function->linkage_name, "_Z") || !strchr(function->name, '.'));
        is_doubtful[id] = has_dwarf || *count_of(&counts, function, stem_of(profile, function)) > 1;
    }
    return is_doubtful;
}

static struct side find_functions(struct profile *profile, bool wants_all, struct fact_texts *texts)
{
    split_by_address(profile);
    size_t count = profile->functions->len;
    g_autofree bool *wanted =
        wants_all ? memset(g_new(bool, count), true, count) : find_doubtful(profile);
    struct side side = {profile, function_facts_gather(profile, wanted, texts), g_ptr_array_new()};
    for (uint32_t id = 1; id < count; id++)
        if (wanted[id])
            g_ptr_array_add(side.functions, &side.rows[id]);
    function_rows_join(side.functions, texts);
    return side;
}

static void store_labels(const struct side *side)
{
    struct profile *profile = side->profile;
    g_hash_table_remove_all(profile->signatures);
    for (uint32_t id = 1; id < profile->functions->len; id++) {
        const struct function_facts *leader = function_facts_leader(&side->rows[id]);
        if (leader->row)
            profile_set_label(profile, id, leader->label, leader->shown & FACT(SIGNATURE));
    }
}

void identity_settle(struct profile *profile)
{
    AUTO_CLEAR(fact_texts) texts = {0};
    AUTO_CLEAR(side) side = find_functions(profile, false, &texts);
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
    AUTO_CLEAR(side) old = find_functions(before, true, &texts);
    AUTO_CLEAR(side) new = find_functions(after, true, &texts);
    function_pairing_join(old.functions, new.functions, &texts);
    g_ptr_array_extend(new.functions, old.functions, NULL, NULL);
    function_facts_sort(new.functions, 0);
    function_labels_choose(new.functions, &texts);
    merge_unknown_code(&old);
    merge_unknown_code(&new);
    store_labels(&old);
    store_labels(&new);
}
