#include "target/open_file.h"

#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "target/status.h"

/* From the kernel's list of devices. */
enum {
    ZERO_MINOR = 5,
    FULL_MINOR = 7,
    URANDOM_MINOR = 9,
    USB_MODEM_MAJOR = 166,
    USB_SERIAL_MAJOR = 188,
    BOARD_SERIAL_MAJOR = 204,
    HYPERVISOR_CONSOLE_MAJOR = 229,
};

static enum open_file_kind device_kind(dev_t device)
{
    unsigned number = minor(device);
    switch (major(device)) {
    case MEM_MAJOR:
        return number == ZERO_MINOR || (number >= FULL_MINOR && number <= URANDOM_MINOR)
                   ? OPEN_FILE_ENDLESS
                   : OPEN_FILE_OTHER;
    case TTY_MAJOR:
    case TTYAUX_MAJOR:
    case UNIX98_PTY_SLAVE_MAJOR:
    case USB_MODEM_MAJOR:
    case USB_SERIAL_MAJOR:
    case BOARD_SERIAL_MAJOR:
    case HYPERVISOR_CONSOLE_MAJOR:
        return OPEN_FILE_TERMINAL;
    default:
        return OPEN_FILE_OTHER;
    }
}

enum open_file_kind open_file_kind(pid_t tid, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, fd);
    struct statx file;
    /* A file server is not asked, since it may be the very process that we hold. */
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0)
        return OPEN_FILE_OTHER;
    switch (file.stx_mode & S_IFMT) {
    case S_IFREG:
        return OPEN_FILE_REGULAR;
    case S_IFIFO:
        return OPEN_FILE_PIPE;
    case S_IFSOCK:
        return OPEN_FILE_SOCKET;
    case S_IFCHR:
        return device_kind(makedev(file.stx_rdev_major, file.stx_rdev_minor));
    default:
        return OPEN_FILE_OTHER;
    }
}

bool open_file_blocks(pid_t tid, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fdinfo/%d", tid, fd), *text = NULL;
    const char *line = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, "flags:") : NULL;
    return line && !(g_ascii_strtoull(line + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

static uint64_t read_timeout(int socket, int option)
{
    struct timeval time = {0};
    getsockopt(socket, SOL_SOCKET, option, &time, &(socklen_t){sizeof time});
    return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

static int read_number(int socket, int option)
{
    int number = 0;
    getsockopt(socket, SOL_SOCKET, option, &number, &(socklen_t){sizeof number});
    return number;
}

struct socket_state open_file_socket(pid_t tid, int fd)
{
    if (open_file_kind(tid, fd) != OPEN_FILE_SOCKET)
        return (struct socket_state){0};
    AUTO_CLOSE int process = syscall(SYS_pidfd_open, status_read_number(tid, "Tgid"), 0);
    AUTO_CLOSE int socket = syscall(SYS_pidfd_getfd, process, fd, 0);
    struct pollfd events = {.fd = socket};
    poll(&events, 1, 0);
    return (struct socket_state){read_number(socket, SO_DOMAIN), read_number(socket, SO_TYPE),
                                 read_timeout(socket, SO_RCVTIMEO),
                                 read_timeout(socket, SO_SNDTIMEO), events.revents & POLLERR};
}
