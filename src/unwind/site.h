/* What is known about one address in code, worked out once and kept with its image. */
#pragma once

#include "unwind/unwind.h"

enum site_origin {
    SITE_NEW,
    SITE_TABLE,     /* a file's unwind table has it, or a JIT's that has passed its check */
    SITE_DESCRIBED, /* a JIT's table has it */
    SITE_VOUCHED,   /* a runtime says that its code keeps a frame pointer */
    SITE_PRESUMED,  /* the same, but this code may be another's */
    SITE_TRACED,    /* read from the instructions; the rule may be RULE_NONE */
};

/* Where `address` is, asking the runtimes if need be. False if no code is mapped there. */
bool site_locate(struct unwind_walk *walk, uint64_t address, struct place *place);

/* For the walk's current frame. It is valid until the next call here. */
const struct image_site *site_of_frame(struct unwind_walk *walk);

/* The bytes before a would-be return address. Those that cannot be part of its call are zeros. */
void site_read_call(const struct address_space *space, uint64_t return_address,
                    uint8_t bytes[ARCH_LONGEST_CALL]);

/* The unwind table of an image, or NULL. */
struct cfi *site_table(struct image *image);
