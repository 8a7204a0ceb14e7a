/* Times are nanoseconds on CLOCK_MONOTONIC, the clock of samples and of jitdump records. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

static inline uint64_t clock_from_timespec(struct timespec time)
{
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec clock_to_timespec(uint64_t time)
{
    return (struct timespec){.tv_sec = time / SECOND, .tv_nsec = time % SECOND};
}

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return clock_from_timespec(now);
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* The same moment in nanoseconds since 1970. */
static inline uint64_t clock_date(uint64_t time)
{
    return clock_read(CLOCK_REALTIME) - (clock_now() - time);
}

static inline double clock_seconds(uint64_t time)
{
    return (double)time / SECOND;
}
