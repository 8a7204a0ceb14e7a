/* Decides, as frames get their names, which stacks --focus keeps. For the naming thread. */
#pragma once

#include "code/code.h"
#include "record/write/quality_meter.h"

struct focus_filter *focus_filter_create(const char *pattern, const char *directory);
/* Forgets the sites and stacks, whose numbers start again. */
void focus_filter_restart(struct focus_filter *filter);
void focus_filter_destroy(struct focus_filter *filter);

/* These take each site and each stack in the order of their ids. A site may be set again. */
void focus_filter_set_site(struct focus_filter *filter, uint32_t site, const struct code *code,
                           uint32_t offset, bool awaits_name);
void focus_filter_add_stack(struct focus_filter *filter, uint32_t caller, uint32_t site);

/* Code that was announced after its samples. */
void focus_filter_add_late_code(struct focus_filter *filter, const struct code *code);

/* Call it after sites have been set again. */
void focus_filter_review(struct focus_filter *filter);

/* The reader has the last word on the samples that are written. */
enum focus_choice {
    FOCUS_DROP,
    FOCUS_KEEP, /* also for a stack with code that has no name yet */
    FOCUS_HOLD, /* write it, but a debug file will decide whether it counts */
};

enum focus_choice focus_filter_choose(struct focus_filter *filter, uint32_t id, uint64_t weight);

/* Before that, and at the end: gives the held samples that count to `kept`, and returns the others'
 * weight. */
uint64_t focus_filter_release(struct focus_filter *filter, struct quality_meter *kept);

/* NULL, or if nothing has matched, a line that says so. */
char *focus_filter_complaint(const struct focus_filter *filter);
