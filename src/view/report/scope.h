/* The class and the package that a frame belongs to, as far as its name and its file tell. */
#pragma once

#include "view/frame.h"

char *scope_class_of(const struct profile *profile, const struct frame *frame);

/* Java's or Go's package, a script's installed package or else its file, or a native file. */
char *scope_package_of(const struct profile *profile, const struct frame *frame);
