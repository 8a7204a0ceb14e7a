/* Checks what a JIT says about a function, except for its unwind rules. */
#pragma once

#include <jitscope/jit.h>

#include "refusal.h"

/* Reads a description of any age: missing fields are zero, and unknown ones must be. */
int description_read(struct jitscope_code_desc *desc, const struct jitscope_code_desc *given,
                     struct refusal *why);
