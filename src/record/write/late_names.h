/*
 * Sites in native code that were written with the names at hand, while a debug file was on its way.
 * For the naming thread.
 */
#pragma once

#include "record/write/write_batch.h"

/* Names a site anew, and notes it again, since one debug file may lead to another. */
typedef void late_names_renamer(void *context, uint32_t id, const struct item *site);

struct late_names *late_names_create(void);
void late_names_destroy(struct late_names *late);

/* Call it for each site once it is named. Returns whether it may yet get a better name. */
bool late_names_note(struct late_names *late, uint32_t id, const struct item *site);

/* Renames the sites whose fetches have ended, well or not. Returns whether there were any. */
bool late_names_settle(struct late_names *late, late_names_renamer *rename, void *context);
