/* Samples that are held in memory, because their file cannot be read again as they are needed. */
#pragma once

#include "profile/samples/samples.h"

/* Each sample will have so many counts. */
struct sample_store *array_store_create(size_t event_count);

void array_store_add(struct sample_store *store, const struct profile_sample *sample);

void array_store_sort_by_time(struct sample_store *store);
