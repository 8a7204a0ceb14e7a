/* The parts of x86_64_prober that deal with jump tables. */
#pragma once

#include "cover/instrument/prober.h"

struct jump_source x86_64_trace_jump(const uint8_t *code, size_t size, uint64_t address);
void x86_64_redirect_load(struct assembly *assembly, const uint8_t *bytes, size_t length,
                          struct referent displacement);
