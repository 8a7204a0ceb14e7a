/* What the headers of Linux 5.10 and glibc 2.31 lack. A program that is built with them may run on
 * later ones. */
#pragma once

#include <linux/version.h>
#include <sys/syscall.h>

/* These numbers are the same on every architecture. */
#ifndef SYS_close_range
#define SYS_close_range 436
#define SYS_openat2 437
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 13, 0)
#define PERF_COUNT_SW_CGROUP_SWITCHES 11
#define PERF_PMU_TYPE_SHIFT 32
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif
