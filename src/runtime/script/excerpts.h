/*
 * These JITs do not say where a function's machine code starts or ends, but a sample tells which
 * function is running. An excerpt is the block of the JIT's memory around that sample, under the
 * name of that function.
 */
#pragma once

#include "unwind/unwind.h"

struct script_excerpts *script_excerpts_create(void);
void script_excerpts_destroy(struct script_excerpts *excerpts);

/* Moves a frame from unknown code to an excerpt. False if the bytes are not to be had. */
bool script_excerpts_name(struct script_excerpts *excerpts, struct address_space *space,
                          struct unwind_frame *frame, const struct code *function, uint32_t number);
