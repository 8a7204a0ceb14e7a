/*
 * The heap sampler gives each thread a JVMTI state, which the VM frees at the thread's exit only if
 * an agent is loaded. Without one the state would leak, and an agent that came later, such as JFR,
 * would write through it to the freed thread. So we make that test in JavaThread::exit() always
 * pass. That changes one byte, is right with or without an agent, and is never undone.
 */
#pragma once

#include "code/elf/image.h"

struct hotspot_exit_fix {
    uint64_t address; /* in the file */
    uint8_t byte;
};

/* False unless the code is of the one form that we know. */
bool hotspot_exit_fix_find(struct elf_image *library, struct hotspot_exit_fix *fix);
