/*
 * Finds the ELF file behind a mapping. The path is only a hint: the file may have been deleted or
 * replaced since, or lie in another namespace, and another build's names would be worse than none.
 */
#pragma once

#include "code/elf/image.h"
#include "target/maps.h"
#include "target/target.h"

/* It keeps images, so that processes share them. */
struct elf_loader *elf_loader_create(void);
void elf_loader_destroy(struct elf_loader *loader);

/* NULL if the mapping has no ELF file that can be had. The loader keeps a reference. */
struct elf_image *elf_loader_load(struct elf_loader *loader, const struct target *target,
                                  const struct map_entry *mapping);

/* Lets go of images if it holds many. No frame may be pointing at one. */
void elf_loader_trim(struct elf_loader *loader);
