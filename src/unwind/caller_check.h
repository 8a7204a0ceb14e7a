/*
 * A JIT's description of a frame, a plug-in's step and a presumed frame pointer may all be wrong,
 * and still lead to a word that looks like a return address. So the caller that they give is
 * compared with the one that the instructions give, once for each address.
 */
#pragma once

#include "unwind/unwind.h"

/*
 * Checks the rule of the current frame's site, which is described or presumed, and returns the
 * site. If the rule is wrong, the site now has that of the instructions, as SITE_TRACED.
 */
const struct image_site *caller_check_site(struct unwind_walk *walk);

/*
 * Checks the caller that a JIT or a plug-in gives for the current frame, or NULL for none. If it is
 * wrong, that is noted for a warning, the site changes as above, and the result is false. One that
 * cannot be verified, and does not seem to have called this code, marks the frame as guessed.
 */
bool caller_check_description(struct unwind_walk *walk, const struct registers *claimed);
