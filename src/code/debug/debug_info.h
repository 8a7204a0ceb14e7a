/* Lines and inlined calls from DWARF. */
#pragma once

#include <elfutils/libdwfl.h>

#include "code/code.h"

/* It reads nothing until it is asked. The module must be bound (debug_file.h) and outlive it. */
struct debug_info *debug_info_create(Dwfl_Module *module);
/* For DWARF whose addresses need no bias. That too must outlive it. */
struct debug_info *debug_info_create_from_dwarf(Dwarf *dwarf);
void debug_info_destroy(struct debug_info *info);

/* Gives the code its sources, and its function a file and line, if the DWARF knows them. */
void debug_info_describe(struct debug_info *info, struct code *code);
