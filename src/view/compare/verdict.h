/* Whether a row of a comparison has changed, by the rules in view/compare/comparison.h. */
#pragma once

#include "view/compare/comparison.h"

/* Fills in all but the names of `count` rows, which are tried together. */
void verdict_judge(const struct comparison *comparison, const struct contributions contributions[2],
                   struct comparison_row *rows, size_t count);

/* Fills in `whole`, whose samples are known. */
void verdict_judge_whole(struct comparison *comparison);
