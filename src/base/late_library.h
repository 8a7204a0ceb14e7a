/*
 * Libraries that are loaded when first used. Capstone and libpfm4 have so many relocations that
 * linking them would add 5 ms and 5 MB to every command, and few commands need them.
 */
#pragma once

#include <dlfcn.h>
#include <stddef.h>

/* NULL if the library is not installed. */
static inline void *late_library_symbol(const char *soname, const char *name)
{
    void *library = dlopen(soname, RTLD_LAZY);
    return library ? dlsym(library, name) : NULL;
}

/* A pointer of the type that the library's header gives the function. */
#define LATE_FUNCTION(soname, function) ((typeof(function) *)late_library_symbol(soname, #function))
