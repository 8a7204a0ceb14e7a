/* What is known about one address in code, worked out once and kept with its image. */
#pragma once

#include "unwind/unwind.h"

enum site_origin {
    SITE_NEW,
    SITE_TABLE,   /* an unwind table has it */
    SITE_VOUCHED, /* a runtime says that its code keeps a frame pointer */
    SITE_TRACED,  /* read from the instructions; the rule may be RULE_NONE */
};

/* Where `address` is, asking the runtimes if need be. False if no code is mapped there. */
bool site_locate(struct unwind_walk *walk, uint64_t address, struct place *place);

/* For the walk's current frame. It is valid until the next call here. */
const struct image_site *site_of_frame(struct unwind_walk *walk);

/* The unwind table of an image, or NULL. */
struct cfi *site_table(struct image *image);
