/* Text for each item of a function that GNU as turns back into the very same bytes. */
#pragma once

#include "patch/file/operands.h"

/*
 * Returns a string for each item. It runs GNU as until they are all right. `readings` gets, for
 * each, NULL or the text of an instruction that had to be spelled in numbers.
 */
GPtrArray *spelling_find(const struct arch *arch, struct operand_names *names, GPtrArray *readings,
                         GError **error);

/* The preamble and the items with their labels, a line for each. */
char *spelling_join(const struct arch *arch, const struct operand_names *names,
                    const GPtrArray *texts);
