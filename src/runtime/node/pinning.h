/* What V8 depends on in optimised code. Its own tables are out of reach, so we go by the bytes. */
#pragma once

#include "runtime/pins.h"

void node_pin(const struct runtime_process *process, const struct code *code, struct pins *pins);
