#include "base/files/user.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/files/file.h"

enum {
    MAX_GROUPS = 1024,
    UNCHANGED = -1,
};

uid_t user_narrow(uid_t first, uid_t second)
{
    return !first || first == second ? second : !second ? first : USER_STRANGER;
}

/* Returns how many there are, of which the first is the user's own. */
static int find_groups(uid_t user, gid_t groups[static MAX_GROUPS])
{
    struct passwd entry, *found = NULL;
    char text[4096];
    int count = MAX_GROUPS;
    groups[0] = USER_STRANGER;
    if (getpwuid_r(user, &entry, text, sizeof text, &found) != 0 || !found)
        return 1;
    getgrouplist(entry.pw_name, entry.pw_gid, groups, &count);
    return MIN(count, MAX_GROUPS);
}

/* The C library's functions would change every thread, so these are plain system calls. */
bool user_enter(struct user_rights *own, uid_t user)
{
    *own = (struct user_rights){.group = getegid()};
    if (!user || geteuid() != 0)
        return true;
    gid_t groups[MAX_GROUPS];
    int count = find_groups(user, groups), own_count = getgroups(0, NULL);
    own->groups = g_array_set_size(g_array_new(false, true, sizeof(gid_t)), own_count);
    getgroups(own_count, (gid_t *)own->groups->data);
    prctl(PR_GET_PDEATHSIG, &own->death_signal);
    /* A user namespace may not know these groups. */
    bool has_groups =
        syscall(SYS_setgroups, count, groups) == 0 || syscall(SYS_setgroups, 0, NULL) == 0;
    has_groups &= syscall(SYS_setresgid, UNCHANGED, groups[0], UNCHANGED) == 0 || errno == EINVAL;
    bool has_user = syscall(SYS_setresuid, UNCHANGED, user, UNCHANGED) == 0;
    if (has_user && has_groups)
        return true;
    /* Where it does not know the user either, we are root only in name. */
    bool is_unknown = !has_user && errno == EINVAL;
    user_leave(own);
    return is_unknown;
}

void user_leave(struct user_rights *own)
{
    if (!own->groups)
        return;
    int cause = errno;
    syscall(SYS_setresuid, UNCHANGED, 0, UNCHANGED);
    syscall(SYS_setresgid, UNCHANGED, own->group, UNCHANGED);
    syscall(SYS_setgroups, own->groups->len, own->groups->data);
    prctl(PR_SET_PDEATHSIG, own->death_signal); /* a change of user clears it */
    g_clear_pointer(&own->groups, g_array_unref);
    errno = cause;
}

/* Our working folder, and links such as /proc/self/cwd, may lie behind a folder that is closed. */
static int open_handle(int root, const char *path)
{
    g_autofree char *folder = g_path_is_absolute(path) ? g_strdup("/") : g_get_current_dir();
    g_autofree char *whole = g_build_filename(folder, path, NULL);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int handle = syscall(SYS_openat2, root, whole, &how, sizeof how);
    bool is_unsupported = handle < 0 && (errno == ENOSYS || errno == EPERM);
    return is_unsupported ? openat(root, whole + strspn(whole, "/"), how.flags) : handle;
}

int user_open_regular(uid_t user, const char *root, const char *path)
{
    if (!root && (!user || geteuid() != 0))
        return file_open_regular(path);
    AUTO_CLOSE int top = open(root ?: "/", O_PATH | O_CLOEXEC);
    struct user_rights own;
    if (top < 0 || !user_enter(&own, user))
        return -1;
    AUTO_CLOSE int handle = open_handle(top, path);
    int fd = file_reopen_regular(handle);
    user_leave(&own);
    return fd;
}
