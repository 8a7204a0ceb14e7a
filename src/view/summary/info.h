/* How good a profile is: what `jitscope info` shows, and what heads every report. */
#pragma once

#include <jansson.h>

#include "profile/profile.h"
#include "view/ink.h"

void info_print(const struct ink *ink, const struct profile *profile);

/* The amount of samples in one line, then a line for each thing that shares leave out or blur. */
void info_print_brief(const struct ink *ink, const struct profile *profile);

/* An object. What the profile does not know is null. */
json_t *info_json(const struct profile *profile);
