/* What tells functions apart, as numbers that compare across profiles. For
 * profile/identity/identity.h. */
#pragma once

#include "profile/profile.h"

/* Each is 0 if it is not known. Those before FACT_LINE are numbers of texts. */
enum fact {
    FACT_NAME,      /* without the suffix of a clone */
    FACT_SIGNATURE, /* the name with its parameters */
    FACT_LINKAGE,   /* for .NET, where overloads may differ in what they return */
    FACT_MODULE,
    FACT_MODULE_NAME, /* without its folder */
    FACT_FILE,
    FACT_FILE_NAME,
    FACT_VERSION, /* the module's build id, or the checksum of a script */
    FACT_LINE,
    FACT_DETAIL, /* a script's column, or the address of native code that has no file */
    FACT_COUNT,
};

#define FACT(name) (1U << FACT_##name)

struct function_facts {
    uint64_t of[FACT_COUNT];
    uint32_t row; /* in its profile's table */
    bool is_script;
    bool has_code;         /* it is not only inlined */
    bool is_mangled;       /* its signature is the linker's, and not made up from its types */
    bool is_known_by_type; /* no other function of its module can have its signature */
    double samples;        /* about how many have it in their stack */

    struct function_facts *same; /* another row of the same function that stands for it, or NULL */
    bool is_paired;              /* it stands for a function of another run */
    const char *full_name;       /* with a clone's suffix, while all its rows agree in that */
    unsigned shown;              /* the facts that its label has beyond its name */
    const char *label;
};

/* The texts that the facts of one or two profiles refer to. All zeros is an empty table. */
struct fact_texts {
    struct text_table table, labels;
    GPtrArray *by_number;
};

uint32_t fact_texts_add(struct fact_texts *texts, const char *text);
const char *fact_text(const struct fact_texts *texts, const struct function_facts *facts,
                      enum fact fact);
void fact_texts_clear(struct fact_texts *texts);

/* A new array with an element for each row of the function table, blank unless it is wanted. */
struct function_facts *function_facts_gather(const struct profile *profile, const bool *wanted,
                                             struct fact_texts *texts);

/* The row that stands for the function. */
static inline struct function_facts *function_facts_leader(struct function_facts *facts)
{
    while (facts->same)
        facts = facts->same;
    return facts;
}

/* Makes `leader` stand for `facts` too, and gives it the facts that it lacks. */
void function_facts_join(struct function_facts *facts, struct function_facts *leader);

/* Part of an array of pointers. */
struct fact_group {
    struct function_facts **members;
    size_t count;
};

/* Orders by the facts in `mask`. */
int function_facts_compare(const struct function_facts *left, const struct function_facts *right,
                           unsigned mask);

/* Drops the rows that others stand for, and sorts the rest, stably, by the facts in `mask`. */
struct fact_group function_facts_sort(GPtrArray *list, unsigned mask);

/* Takes the leading members that agree in `mask` from `rest`. None if it is empty. */
struct fact_group fact_group_take(struct fact_group *rest, unsigned mask);

bool fact_group_differs(struct fact_group group, enum fact fact);
