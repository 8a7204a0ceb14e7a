#include "handover.h"

#include <errno.h>
#include <inttypes.h>
#include <jitscope/registry.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Anyone can take an abstract name once its owner has gone, and the journal holds our code. */
static bool is_trusted(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

static bool send_file(int connection, int file)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof file)];
    } control = {.space = {0}};
    control.header.cmsg_len = CMSG_LEN(sizeof file);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), &file, sizeof file);

    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    return sendmsg(connection, &message, MSG_NOSIGNAL) == 1;
}

static enum handover_result converse(int connection, uint64_t watcher, int file)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
                          JITSCOPE_WATCHER_SOCKET_PREFIX "%016" PRIx64, watcher);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    if (connect(connection, (struct sockaddr *)&address, size) != 0)
        return errno == ECONNREFUSED ? HANDOVER_NOBODY : HANDOVER_FAILED;
    if (!is_trusted(connection))
        return HANDOVER_NOBODY;
    return file < 0 || send_file(connection, file) ? HANDOVER_DONE : HANDOVER_FAILED;
}

enum handover_result handover_send(uint64_t watcher, int file)
{
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return HANDOVER_FAILED;
    enum handover_result result = converse(connection, watcher, file);
    close(connection);
    return result;
}
