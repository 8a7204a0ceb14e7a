/* Other profilers write Java's `a.b.C.m` as `a/b/C.m`. */
#pragma once

#include "profile/profile.h"

/* Gives such functions their names with dots. Their labels must then be settled again. */
void java_names_use_dots(struct profile *profile);
