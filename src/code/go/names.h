/* Names, lines and inlined calls from Go's own table, for a program without symbols or DWARF. */
#pragma once

#include "code/code.h"
#include "code/go/table.h"

/* Appends struct symbol, whose names are the table's. */
void go_names_add_symbols(const struct go_table *table, GArray *symbols);

/* Gives the code its sources, if it is one of the table's functions. The table may be NULL. */
void go_names_describe(const struct go_table *table, struct code *code);
