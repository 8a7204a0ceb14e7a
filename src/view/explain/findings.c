#include "view/explain/findings.h"

#include "base/containers/search.h"
#include "view/explain/evidence.h"

static void clear_finding(void *finding)
{
    g_clear_pointer(&((struct finding *)finding)->targets, g_array_unref);
    g_clear_pointer(&((struct finding *)finding)->calls, g_array_unref);
}

static int compare_findings(const void *a, const void *b)
{
    const struct finding *left = a, *right = b;
    return COMPARE(right->samples, left->samples) ?: COMPARE(left->function, right->function) ?: COMPARE(left->line, right->line);
}

bool findings_are_possible(const struct profile *profile)
{
    for (uint32_t id = 1; id < profile->locations->len; id++)
        if (evidence_is_own(profile, profile_code(profile, profile_location(profile, id)->code)))
            return true;
    return false;
}

GArray *findings_create(const struct profile *profile)
{
    GArray *findings = g_array_new(false, false, sizeof(struct finding));
    g_array_set_clear_func(findings, clear_finding);
    if (!findings_are_possible(profile))
        return findings;
    AUTO_CLEAR(evidence) evidence;
    evidence_init(&evidence, profile);
    evidence_search_calls(&evidence, findings);
    evidence_search_tiers(&evidence, findings);
    g_array_sort(findings, compare_findings);
    return findings;
}
