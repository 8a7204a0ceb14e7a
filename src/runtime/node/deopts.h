/* Marks V8's deoptimisations, by a breakpoint on the function that begins each. */
#pragma once

#include "runtime/node/isolates.h"

struct v8_deopts *v8_deopts_create(struct v8_isolates *isolates);
void v8_deopts_poll(struct v8_deopts *deopts);
void v8_deopts_destroy(struct v8_deopts *deopts);
