/* Reads a recording, or as much of it as is whole. */
#pragma once

#include "profile/profile.h"

bool recording_recognize(GBytes *content);

/* A cut, or damage after the first samples, is a warning in the profile. */
bool recording_read(GBytes *content, const char *path, struct profile *profile, GError **error);
