/* The running kernel, named from /proc/kallsyms. */
#pragma once

#include "code/code.h"

struct image *kernel_image_create(void);
/* With this text in the place of /proc/kallsyms. */
struct image *kernel_image_from_symbols(const char *text);

/* The function around an address, which the image keeps. For the naming thread. */
struct code *kernel_image_function(struct image *image, uint64_t address);
