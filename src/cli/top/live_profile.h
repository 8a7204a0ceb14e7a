/* A recording in a scratch folder, which is read while it is written. Only its last minutes are
 * kept. */
#pragma once

#include "record/file/file_sink.h"

struct live_profile *live_profile_create(GError **error);
/* The recorder must have finished. */
void live_profile_destroy(struct live_profile *live);

struct sink live_profile_sink(const struct live_profile *live);
/* Call it once the recorder has finished, to make the last samples readable. */
bool live_profile_finish(struct live_profile *live, GError **error);

/* The samples of the last `window` nanoseconds, or with 0 all. NULL while there are none. */
struct profile *live_profile_read(struct live_profile *live, uint64_t window);

/* Copies what is kept into the working folder. Returns the files' names, for people. */
char *live_profile_save(struct live_profile *live, GError **error);

DEFINE_AUTO(live_profile, live_profile_destroy)
