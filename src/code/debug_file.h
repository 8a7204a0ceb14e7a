/* Finding a module's separate debug file, for libdwfl. */
#pragma once

#include <elfutils/libdwfl.h>

/* Looks by build id and by debug link, and asks debuginfod if the user has set that up. */
extern const Dwfl_Callbacks debug_file_callbacks;
