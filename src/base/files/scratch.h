/*
 * Private folders in the temporary one. A kill leaves one behind, and so does a recording whose
 * program still needs it, so making a new one first removes those that nobody uses any more.
 */
#pragma once

#include <stdbool.h>

struct scratch {
    char *path; /* absolute; NULL if there is no folder */
    int lock;
};

/* Sets errno on failure. */
bool scratch_create(struct scratch *scratch, const char *parent);

/* Removes the folder with its content. */
void scratch_clear(struct scratch *scratch);

/* Leaves it until no process names it in its arguments or its environment. */
void scratch_abandon(struct scratch *scratch);
