/* A compiler may call these for a struct, even where there is no library. */
#include "probe.h"

void *memset(void *start, int value, size_t size)
{
    for (volatile char *to = start; size > 0; size--)
        *to++ = value;
    return start;
}

void *memcpy(void *restrict start, const void *restrict source, size_t size)
{
    const char *from = source;
    for (volatile char *to = start; size > 0; size--)
        *to++ = *from++;
    return start;
}
