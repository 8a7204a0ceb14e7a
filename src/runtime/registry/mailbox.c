#include "runtime/registry/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/files/file.h"
#include "runtime/registry/journal.h"

/* Beyond this the oldest is dropped: it is probably from a process that we do not follow. */
enum {
    MAX_WAITING = 256
};

struct letter {
    pid_t pid;
    int connection; /* until the file has come */
    int file;
    struct jitscope_journal header;
};

struct registry_mailbox {
    uint64_t watcher;
    int socket;
    GArray *letters;
};

static void clear_letter(void *pointer)
{
    struct letter *letter = pointer;
    file_close(&letter->connection);
    file_close(&letter->file);
}

struct registry_mailbox *registry_mailbox_create(void)
{
    uint64_t watcher = (uint64_t)(g_random_int() | 1) << 32 | g_random_int();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
                          JITSCOPE_WATCHER_SOCKET_PREFIX "%016" PRIx64, watcher);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0)
        return NULL;
    struct registry_mailbox *mailbox = g_new(struct registry_mailbox, 1);
    *mailbox = (struct registry_mailbox){watcher, g_steal_fd(&fd),
                                         g_array_new(false, false, sizeof(struct letter))};
    g_array_set_clear_func(mailbox->letters, clear_letter);
    return mailbox;
}

void registry_mailbox_destroy(struct registry_mailbox *mailbox)
{
    if (!mailbox)
        return;
    close(mailbox->socket);
    g_array_unref(mailbox->letters);
    g_free(mailbox);
}

uint64_t registry_mailbox_watcher(const struct registry_mailbox *mailbox)
{
    return mailbox->watcher;
}

/* Only memory files have seals. Reading any other kind could block. */
static bool enclose(struct letter *letter, int file)
{
    struct registry_journal journal;
    letter->file = file;
    if (fcntl(file, F_GET_SEALS) < 0 ||
        !registry_journal_open(&journal, registry_journal_file(file), 0))
        return false;
    letter->header = journal.header;
    return true;
}

/* False if no journal has come or will. */
static bool receive(struct letter *letter)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {.space = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    if (recvmsg(letter->connection, &message, MSG_CMSG_CLOEXEC) < 0)
        return errno == EAGAIN;
    file_close(&letter->connection);
    if (control.header.cmsg_type != SCM_RIGHTS || control.header.cmsg_len != CMSG_LEN(sizeof(int)))
        return false;
    int file;
    memcpy(&file, CMSG_DATA(&control.header), sizeof file);
    return enclose(letter, file);
}

static void keep(struct registry_mailbox *mailbox, struct letter *letter, bool is_good)
{
    if (!is_good) {
        clear_letter(letter);
        return;
    }
    if (mailbox->letters->len == MAX_WAITING)
        g_array_remove_index(mailbox->letters, 0);
    g_array_append_val(mailbox->letters, *letter);
}

static bool accept_letter(struct registry_mailbox *mailbox)
{
    int connection = accept4(mailbox->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection < 0)
        return false;
    struct ucred peer = {0};
    bool is_ours =
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        (peer.uid == geteuid() || geteuid() == 0);
    struct letter letter = {peer.pid, connection, .file = -1};
    keep(mailbox, &letter, is_ours && receive(&letter));
    return true;
}

static int take_waiting(GArray *letters, pid_t pid, uint64_t registry, uint64_t time)
{
    for (size_t i = 0; i < letters->len;) {
        struct letter *letter = &g_array_index(letters, struct letter, i);
        bool is_void = letter->pid == pid && letter->connection >= 0 && !receive(letter);
        if (!is_void && (letter->pid != pid || letter->header.registry != registry)) {
            i++;
            continue;
        }
        int file = !is_void && letter->header.start_time > time ? g_steal_fd(&letter->file) : -1;
        g_array_remove_index(letters, i);
        if (file >= 0)
            return file;
    }
    return -1;
}

/* Letters are left in the kernel's queue until they are needed, where they cost no descriptor. */
int registry_mailbox_take(struct registry_mailbox *mailbox, pid_t pid, uint64_t registry,
                          uint64_t time)
{
    int file = take_waiting(mailbox->letters, pid, registry, time);
    for (int i = 0; file < 0 && i < MAX_WAITING && accept_letter(mailbox); i++)
        file = take_waiting(mailbox->letters, pid, registry, time);
    return file;
}

uint64_t registry_mailbox_find(struct registry_mailbox *mailbox, pid_t pid)
{
    for (size_t i = mailbox->letters->len; i < MAX_WAITING && accept_letter(mailbox); i++)
        continue;
    for (size_t i = mailbox->letters->len; i-- > 0;) {
        struct letter *letter = &g_array_index(mailbox->letters, struct letter, i);
        if (letter->pid != pid)
            continue;
        if (letter->connection < 0 || receive(letter))
            return letter->header.registry;
        g_array_remove_index(mailbox->letters, i);
    }
    return 0;
}

void registry_mailbox_return(struct registry_mailbox *mailbox, pid_t pid, int file)
{
    struct letter letter = {pid, .connection = -1};
    keep(mailbox, &letter, enclose(&letter, file));
}
