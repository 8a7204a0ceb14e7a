/* Reads a recording, or as much of it as is whole. */
#pragma once

#include "profile/profile.h"

bool recording_recognize(GBytes *content);

/*
 * A cut, or damage after the first samples, is a warning in the profile, which must be new. It
 * keeps a reference to the content. `is_mapped` says that this is a mapping of a file.
 */
bool recording_read(GBytes *content, bool is_mapped, const char *path, struct profile *profile,
                    GError **error);
