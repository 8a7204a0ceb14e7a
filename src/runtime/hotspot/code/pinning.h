/* What the VM depends on in a compiled method: all that its tables name, and a few habits. */
#pragma once

#include "runtime/hotspot/frames/walk.h"
#include "runtime/pins.h"

void hotspot_pin(const struct hotspot_walker *walker, const struct hotspot_blob *blob,
                 struct pins *pins);
