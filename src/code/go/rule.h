/* How to leave a frame of Go's. Unlike its DWARF, its table tells where stacks begin and switch. */
#pragma once

#include "arch/arch.h"
#include "code/go/table.h"

/* False if the address is in no function of the table, which may be NULL. */
bool go_rule_find(const struct go_table *table, const struct arch *arch, uint64_t address,
                  struct frame_rule *rule);
