/* CPython's strings and instances. */
#pragma once

#include "runtime/python/layout.h"

/* NULL if it cannot be read. */
char *python_read_string(const struct interpreter *python, uint64_t string);

/* An instance's own attribute, or 0. Not for a build without the GIL. */
uint64_t python_read_attribute(const struct interpreter *python, uint64_t object, const char *name);

/* Since 3.14 a frame's references have tags. */
static inline uint64_t python_untag(uint64_t reference)
{
    return reference & ~UINT64_C(3);
}
