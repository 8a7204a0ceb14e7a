/* A code object's table from offsets in its bytecode to lines. Its form changed in 3.10 and 3.11.
 */
#pragma once

#include "code/source_table.h"

struct source_table *python_lines_read(GBytes *table, unsigned minor,
                                       const struct function_name *function);
