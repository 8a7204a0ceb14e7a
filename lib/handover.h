/*
 * Gives the journal's file to the watcher, which can then read it whenever and however this
 * process ends. The library keeps no descriptor, so the program may close whichever it likes.
 */
#pragma once

#include <stdint.h>

enum handover_result {
    HANDOVER_DONE,
    HANDOVER_NOBODY, /* nobody whom we trust listens there */
    HANDOVER_FAILED,
};

/* Never blocks. With a `file` of -1 it only asks whether the watcher is there. */
enum handover_result handover_send(uint64_t watcher, int file);
