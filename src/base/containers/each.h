/* Loops over a GArray, which must not change its length meanwhile. */
#pragma once

#define FOR_EACH_IN(array, type, name) \
    for (__typeof__(type) *(name) = (void *)(array)->data, \
                          *name##_end = (name) ? (name) + (array)->len : NULL; \
         (name) != name##_end; (name)++)
