/*
 * How far a symbol without a size reaches, as assemblers leave them. The next symbol is no answer:
 * routines whose names were stripped may lie between. So we follow the instructions from the label.
 */
#pragma once

#include "code/elf/image.h"
#include "code/elf/parts.h"

/*
 * Where the routine at `room.start` ends, within `room`. If the file `has_local_symbols`, few
 * routines lack a name, and the label also gets what it calls or may jump to.
 */
uint64_t label_find_end(const struct elf_image *image, struct extent room, bool has_local_symbols);
