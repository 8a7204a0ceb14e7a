/* Decides, as frames get their names, which stacks --focus keeps. For the naming thread. */
#pragma once

#include "code/code.h"

struct focus_filter *focus_filter_create(const char *pattern, const char *directory);
/* Forgets the sites and stacks, for the next file of a series. */
void focus_filter_restart(struct focus_filter *filter);
void focus_filter_destroy(struct focus_filter *filter);

/* These take each site and each stack in the order of their ids. */
void focus_filter_add_site(struct focus_filter *filter, const struct code *code, uint32_t offset);
void focus_filter_add_stack(struct focus_filter *filter, uint32_t caller, uint32_t site);

/* Code that was announced after its samples. */
void focus_filter_add_late_code(struct focus_filter *filter, const struct code *code);

/* Also true for a stack with code that has no name yet. The reader has the last word on those. */
bool focus_filter_keeps(struct focus_filter *filter, uint32_t stack);

/* NULL, or if nothing has matched, a line that says so. */
char *focus_filter_complaint(const struct focus_filter *filter);
