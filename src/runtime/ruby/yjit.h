/* What YJIT's code does to the two stacks, on x86-64. */
#pragma once

#include "runtime/ruby/layout.h"

/* For a struct runtime_adapter. */
enum unwind_step yjit_step(void *ruby, struct unwind_walk *walk);

/* Ruby 3.1's publishes a new frame before it has filled it in. Any thread may call this. */
bool yjit_is_building(const struct interpreter *ruby, const struct registers *registers,
                      uint64_t context, uint64_t frame);
