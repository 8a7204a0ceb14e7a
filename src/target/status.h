/* The fields of /proc/TID/status, by keys such as "Tgid". The kernel is slow to write that file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define STATUS_SIGNAL(number) (UINT64_C(1) << ((number)-1))

/* The text, to be freed; NULL if the thread is gone. The rest take that as having no fields. */
char *status_read(pid_t tid);

/* The last number on the field's line. */
int64_t status_number(const char *status, const char *key, int64_t fallback);
/* A set, in which a signal is the bit STATUS_SIGNAL(). */
uint64_t status_signals(const char *status, const char *key);
/* Those that it ignores by choice or by default. */
uint64_t status_ignored_signals(const char *status);
/* A letter such as R or Z; X, for dead, if there is none. */
char status_state(const char *status);

/* Reads the file for one number; -1 if there is none. */
int64_t status_read_number(pid_t tid, const char *key);

/* Whether it has a seccomp filter that we lack. */
bool status_has_own_filter(pid_t tid);
