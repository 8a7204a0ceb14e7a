/* All of a Firefox profile but its threads. */
#pragma once

#include <jansson.h>

#include "profile/profile.h"

/* The index of any other category is a kind of code. */
enum {
    FIREFOX_CATEGORY_IDLE = CODE_KIND_COUNT
};

/* An object. The index of a library in it is one less than its module's id. */
json_t *firefox_head(const struct profile *profile);
