/* The build puts this before every source file. */
#pragma once

#include "base/portability/glib.h"
#include "base/portability/linux.h"
#include "base/portability/min_max.h"
