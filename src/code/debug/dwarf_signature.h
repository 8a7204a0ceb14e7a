/* What stands in for the mangled name that GCC leaves out for internal C++ functions. */
#pragma once

#include <elfutils/libdw.h>

/* `name(int, Shape const&)`, or NULL unless the entry is of such a function. */
char *dwarf_signature(Dwarf_Die *function, const char *name);

/* The entry that has the function's file and line: for a lambda, that of its type. */
Dwarf_Die dwarf_declaration(Dwarf_Die *function);
