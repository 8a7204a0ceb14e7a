#include "base/progress.h"

static _Thread_local progress_listener *current;

void progress_listen(progress_listener *listener)
{
    current = listener;
}

void progress_report(uint64_t done, uint64_t total)
{
    if (current)
        current(done, total);
}
