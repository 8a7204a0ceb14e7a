/* What the holders of locks were doing while others waited, as the few innermost frames. */
#pragma once

#include <jansson.h>

#include "profile/profile.h"
#include "view/ink.h"

/* NULL unless the profile shows the waits for locks, and has their holders. */
GPtrArray *holders_find(const struct profile *profile);

void holders_print(const struct ink *ink, const GPtrArray *holders);
json_t *holders_json(const GPtrArray *holders);
