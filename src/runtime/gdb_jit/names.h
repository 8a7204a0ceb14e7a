/* The names that users gave to functions, from the symbols that their JITs made of them. */
#pragma once

/* NULL if the symbol is that already. */
char *gdb_jit_name_of(const char *symbol);
