#include <stdio.h>

#include "entry.h"

int jitscope_check(const struct jitscope_code_desc *desc, char *reason, size_t reason_size)
{
    int callers_errno = errno;
    struct refusal why = {.reason = ""};
    struct buffer entry;
    buffer_init(&entry);
    int result = entry_build(&entry, desc, &why);
    buffer_deinit(&entry);
    if (reason && why.table)
        snprintf(reason, reason_size, "%s[%zu]: %s", why.table, why.index, why.reason);
    else if (reason)
        snprintf(reason, reason_size, "%s", why.reason);
    errno = callers_errno;
    return result;
}
