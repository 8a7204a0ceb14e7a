/* Gives each function the shortest label that tells it from all the others. */
#pragma once

#include "profile/identity/facts.h"

/* The list is of distinct functions. Their labels live as long as `texts`. */
void function_labels_choose(const GPtrArray *functions, struct fact_texts *texts);
