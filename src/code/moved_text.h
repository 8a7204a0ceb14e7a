/*
 * To get huge pages, a program may replace its code with a copy in anonymous memory at the same
 * address. Nothing but the bytes then says that it is still the file's.
 */
#pragma once

#include "code/address_space.h"
#include "code/elf/loader.h"

/* Maps the file again wherever that has happened. It reads all of the process's mappings. */
void moved_text_restore(struct address_space *space, struct elf_loader *loader);
