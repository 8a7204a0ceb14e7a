#include "profile/identity/labels.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers/search.h"

/* With this share of a name's samples, a module keeps the plain name: `main` beside a shell's. */
#define DOMINANT_SHARE 0.9

static const char *shown_text(const struct fact_texts *texts, const struct function_facts *facts,
                              enum fact full, enum fact brief)
{
    return facts->shown >> full & 1    ? fact_text(texts, facts, full)
           : facts->shown >> brief & 1 ? fact_text(texts, facts, brief)
                                       : "";
}

/* `a.c:12`, `libz.so.1+0x2f40`, `a.c, libz.so.1`, or nothing. */
static void append_place(GString *text, const struct fact_texts *texts,
                         const struct function_facts *facts)
{
    size_t start = text->len;
    bool has_detail = facts->shown & FACT(DETAIL);
    g_string_append(text, shown_text(texts, facts, FACT_FILE, FACT_FILE_NAME));
    if (facts->shown & FACT(LINE) && facts->of[FACT_LINE])
        g_string_append_printf(text, ":%" PRIu64, facts->of[FACT_LINE]);
    if (has_detail && facts->is_script)
        g_string_append_printf(text, ":%" PRIu64, facts->of[FACT_DETAIL]);
    const char *module = shown_text(texts, facts, FACT_MODULE, FACT_MODULE_NAME);
    g_string_append_printf(text, "%s%s", *module && text->len > start ? ", " : "", module);
    if (has_detail && !facts->is_script)
        g_string_append_printf(text, "+0x%" PRIx64, facts->of[FACT_DETAIL]);
}

static void set_label(struct function_facts *facts, struct fact_texts *texts, GString *text)
{
    facts->label = text_table_add(&texts->labels, text->str, text->len);
}

static void write_label(struct function_facts *facts, struct fact_texts *texts, GString *text)
{
    const char *name = shown_text(texts, facts, FACT_LINKAGE, FACT_SIGNATURE);
    g_string_assign(text, *name ? name : facts->full_name ?: fact_text(texts, facts, FACT_NAME));
    size_t length = text->len;
    append_place(g_string_append(text, " ("), texts, facts);
    if (text->len == length + strlen(" ("))
        g_string_truncate(text, length);
    else
        g_string_append_c(text, ')');
    set_label(facts, texts, text);
}

/* Or 0. */
static uint64_t dominant_module(struct fact_group group)
{
    const struct function_facts *busiest = group.members[0];
    for (size_t i = 1; i < group.count; i++)
        busiest = group.members[i]->samples > busiest->samples ? group.members[i] : busiest;
    double all = 0, own = 0;
    for (size_t i = 0; i < group.count; i++) {
        all += group.members[i]->samples;
        if (group.members[i]->of[FACT_MODULE] == busiest->of[FACT_MODULE])
            own += group.members[i]->samples;
    }
    return own > DOMINANT_SHARE * all ? busiest->of[FACT_MODULE] : 0;
}

static void show_fact(struct fact_group group, enum fact fact, struct fact_texts *texts,
                      GString *scratch)
{
    bool is_module = fact == FACT_MODULE || fact == FACT_MODULE_NAME;
    uint64_t exempt = is_module ? dominant_module(group) : 0;
    for (size_t i = 0; i < group.count; i++) {
        struct function_facts *facts = group.members[i];
        if (!facts->of[fact] || (exempt && facts->of[FACT_MODULE] == exempt))
            continue;
        facts->shown |= 1U << fact;
        if (fact == FACT_LINE)
            facts->shown |= FACT(FILE_NAME);
        if (fact == FACT_DETAIL && !facts->is_script)
            facts->shown |= FACT(MODULE_NAME);
        write_label(facts, texts, scratch);
    }
}

static int compare_labels(const void *a, const void *b)
{
    return COMPARE(text_table_number((*(struct function_facts *const *)a)->label),
                   text_table_number((*(struct function_facts *const *)b)->label));
}

/* Calls show_fact() for each label that several have. Those that have their own leave the list. */
static void tell_apart(GPtrArray *list, enum fact fact, struct fact_texts *texts, GString *scratch)
{
    g_ptr_array_sort(list, compare_labels);
    struct function_facts **all = (struct function_facts **)list->pdata;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < list->len; first = end) {
        while (end < list->len && all[end]->label == all[first]->label)
            end++;
        struct fact_group group = {all + first, end - first};
        if (group.count == 1)
            continue;
        if (fact_group_differs(group, fact))
            show_fact(group, fact, texts, scratch);
        memmove(all + kept, group.members, group.count * sizeof(void *));
        kept += group.count;
    }
    g_ptr_array_set_size(list, kept);
}

static void number_the_rest(GPtrArray *list, struct fact_texts *texts, GString *scratch)
{
    AUTO_CLEAR(id_table) counts = {0};
    for (size_t i = 0; i < list->len; i++) {
        struct function_facts *facts = list->pdata[i];
        uint32_t number = ++*id_table_slot(&counts, (uintptr_t)facts->label, 0);
        g_string_printf(scratch, "%s #%u", facts->label, number);
        if (number > 1)
            set_label(facts, texts, scratch);
    }
}

void function_labels_choose(const GPtrArray *functions, struct fact_texts *texts)
{
    static const enum fact most_telling_first[] = {
        FACT_SIGNATURE, FACT_LINKAGE, FACT_MODULE_NAME, FACT_MODULE,
        FACT_FILE_NAME, FACT_FILE,    FACT_LINE,        FACT_DETAIL,
    };
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (size_t i = 0; i < functions->len; i++) {
        struct function_facts *facts = functions->pdata[i];
        facts->shown = facts->is_script ? FACT(FILE) | FACT(LINE) : 0;
        write_label(facts, texts, scratch);
        /* A name from folded stacks is all that is known: it is whatever else reads the same. */
        if (facts->of[FACT_MODULE] || facts->of[FACT_FILE] || facts->of[FACT_SIGNATURE])
            g_ptr_array_add(list, facts);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(most_telling_first); i++)
        tell_apart(list, most_telling_first[i], texts, scratch);
    number_the_rest(list, texts, scratch);
}
