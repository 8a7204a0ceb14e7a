/* What a process is called, which need not be the name of any of its threads. */
#pragma once

#include "profile/profile.h"

/* Fills in `process_names`. Call it on one file, before any sample is dropped. */
void processes_name(struct profile *profile);
