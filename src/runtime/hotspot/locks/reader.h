/* Finds the Java threads that wait for a monitor, or for a lock of java.util.concurrent. */
#pragma once

#include "runtime/hotspot/vm/objects.h"
#include "sampler/locks/lock_reader.h"

/* It copies what it needs. NULL until the VM has made its heap and loaded java.lang.Thread. */
struct lock_reader *hotspot_lock_reader_create(const struct hotspot_objects *objects);
