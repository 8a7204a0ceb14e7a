#include "runtime/perf_files/trust.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/files/file.h"

/* Both file times and start times are counted in ticks. */
#define CLOCK_SLACK (100 * MILLISECOND)

bool trust_owner(const struct target *target, const struct stat *status)
{
    /* The process may have changed its user since we last looked, or before. */
    struct target now = *target;
    if (status->st_uid != target->uid && status->st_uid != 0)
        target_refresh(&now);
    return status->st_uid == now.uid || status->st_uid == 0;
}

int trust_open_if(bool (*is_trusted)(const void *context, const struct stat *status),
                  const void *context, int folder, const char *name, const char **objection)
{
    AUTO_CLOSE int handle = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0)
        return -1;
    bool is_link = S_ISLNK(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink > 1);
    *objection = is_link                         ? "is a link"
                 : !S_ISREG(status.st_mode)      ? "is not a regular file"
                 : !is_trusted(context, &status) ? TRUST_WRONG_OWNER
                                                 : NULL;
    int fd = *objection ? -1 : file_reopen_regular(handle);
    if (fd < 0 && !*objection)
        *objection = errno == EACCES ? "may not be read" : "could not be opened";
    return fd;
}

static bool is_of_target(const void *target, const struct stat *status)
{
    return trust_owner(target, status);
}

int trust_open(const struct target *target, int folder, const char *name, const char **objection)
{
    return trust_open_if(is_of_target, target, folder, name, objection);
}

bool trust_is_stale(const struct target *target, const struct stat *status)
{
    uint64_t start_date = clock_date(target->start_time);
    return clock_from_timespec(status->st_mtim) + CLOCK_SLACK < start_date;
}
