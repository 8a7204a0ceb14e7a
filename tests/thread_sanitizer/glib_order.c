/*
 * GLib synchronises by futexes and atomics, which ThreadSanitizer cannot see in a library that was
 * built without it. The linker sends our calls through these wrappers, which tell it the order
 * that each call gives.
 */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
#define WRAP(type, name, parameters) \
    type __real_##name parameters; \
    type __wrap_##name parameters; \
    type __wrap_##name parameters

WRAP(void, g_mutex_lock, (GMutex * mutex))
{
    __real_g_mutex_lock(mutex);
    __tsan_acquire(mutex);
}

WRAP(gboolean, g_mutex_trylock, (GMutex * mutex))
{
    gboolean is_locked = __real_g_mutex_trylock(mutex);
    if (is_locked)
        __tsan_acquire(mutex);
    return is_locked;
}

WRAP(void, g_mutex_unlock, (GMutex * mutex))
{
    __tsan_release(mutex);
    __real_g_mutex_unlock(mutex);
}

WRAP(void, g_cond_wait, (GCond * condition, GMutex *mutex))
{
    __tsan_release(mutex);
    __real_g_cond_wait(condition, mutex);
    __tsan_acquire(mutex);
}

WRAP(gboolean, g_cond_wait_until, (GCond * condition, GMutex *mutex, gint64 end))
{
    __tsan_release(mutex);
    gboolean is_signalled = __real_g_cond_wait_until(condition, mutex, end);
    __tsan_acquire(mutex);
    return is_signalled;
}

/* By item and not by queue, or a pop would seem to follow every push so far. */
WRAP(void, g_async_queue_push, (GAsyncQueue * queue, void *item))
{
    __tsan_release(item);
    __real_g_async_queue_push(queue, item);
}

static void *acquired(void *item)
{
    if (item)
        __tsan_acquire(item);
    return item;
}

WRAP(void *, g_async_queue_pop, (GAsyncQueue * queue))
{
    return acquired(__real_g_async_queue_pop(queue));
}

WRAP(void *, g_async_queue_try_pop, (GAsyncQueue * queue))
{
    return acquired(__real_g_async_queue_try_pop(queue));
}

WRAP(void *, g_async_queue_timeout_pop, (GAsyncQueue * queue, guint64 timeout))
{
    return acquired(__real_g_async_queue_timeout_pop(queue, timeout));
}

WRAP(gboolean, g_atomic_ref_count_dec, (gatomicrefcount * count))
{
    __tsan_release(count);
    gboolean is_last = __real_g_atomic_ref_count_dec(count);
    acquired(is_last ? count : NULL);
    return is_last;
}

WRAP(gboolean, g_atomic_ref_count_compare, (gatomicrefcount * count, gint value))
{
    gboolean is_equal = __real_g_atomic_ref_count_compare(count, value);
    acquired(is_equal ? count : NULL);
    return is_equal;
}

static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(void *box)
{
    clear_box(acquired(box));
}

WRAP(void, g_atomic_rc_box_release_full, (void *box, GDestroyNotify clear))
{
    __tsan_release(box);
    clear_box = clear;
    __real_g_atomic_rc_box_release_full(box, clear ? acquire_and_clear : NULL);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
