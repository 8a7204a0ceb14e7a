/* Finds Go's tables in a file that may have no symbols, through the runtime's `moduledata`. */
#pragma once

#include "base/binary/cursor.h"
#include "code/elf/parts.h"

struct go_module {
    uint64_t address;            /* of the moduledata */
    struct cursor table;         /* from the table of functions to the end of its segment */
    uint64_t text;               /* what the functions' offsets count from */
    struct cursor function_data; /* likewise, for those of their inlined calls */
};

bool go_module_find(Elf *elf, struct go_module *module);
