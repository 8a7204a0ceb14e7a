#pragma once

#include <glib.h>

/* Holds a GMutex until the end of the scope. */
#define AUTO_LOCK(mutex) g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(mutex)
