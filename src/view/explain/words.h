/* Findings in words. */
#pragma once

#include "view/explain/findings.h"

/* As JSON has it: "not_inlined". */
const char *finding_kind_name(enum finding_kind kind);

/* What has happened, with the reason. */
char *finding_describe(const struct profile *profile, const struct finding *finding);

/* A sentence on what people do about it. */
const char *finding_advise(const struct finding *finding);

/* Puts each of the profile's findings on its instruction, as a comment. */
void findings_add_comments(struct profile *profile);
