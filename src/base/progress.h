/* Lets a long read say how far it has come. */
#pragma once

#include <stdint.h>

/* `done` equals `total` when a pass over the input is over. */
typedef void progress_listener(uint64_t done, uint64_t total);

/* It hears only of the calling thread's work. */
void progress_listen(progress_listener *listener);

void progress_report(uint64_t done, uint64_t total);
