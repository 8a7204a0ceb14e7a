/* Why a description is refused, for jitscope_check(). */
#pragma once

#include <errno.h>
#include <stddef.h>

struct refusal {
    const char *reason;
    const char *table; /* NULL, or the field whose element is at fault */
    size_t index;
};

static inline int refuse(struct refusal *why, int error, const char *reason)
{
    *why = (struct refusal){.reason = reason};
    return -error;
}

static inline int refuse_element(struct refusal *why, const char *table, size_t index,
                                 const char *reason)
{
    *why = (struct refusal){reason, table, index};
    return -EINVAL;
}
