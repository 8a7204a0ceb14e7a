#include "runtime/dotnet/session.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/binary/bytes.h"
#include "base/clock.h"
#include "base/files/file.h"

#define MAGIC "DOTNET_IPC_V1"
#define PROVIDER "Microsoft-Windows-DotNETRuntime"
#define PATIENCE (5 * SECOND)

enum {
    HEADER_SIZE = 20,
    REPLY_SIZE = HEADER_SIZE + sizeof(uint64_t),
    /* Each is a set of commands, and in the upper byte one of that set. */
    STOP_TRACING = 0x0102,
    COLLECT_TRACING = 0x0302,
    REPLY_OK = 0x00ff,

    BUFFER_MIB = 256, /* at most; it is allocated as needed */
    FORMAT_NETTRACE = 1,
    KEYWORD_JIT = 0x10,
    LEVEL_VERBOSE = 5,
    READ_SIZE = 64 << 10,
    MOST_READS = 64, /* in one poll */
};

struct dotnet_session {
    const struct target *target;
    struct nettrace_reader reader;
    int fd, stop_fd;
    GByteArray *unread;
    uint64_t id; /* once it has answered */
    bool is_stopping;
};

static int connect_if_its_own(const struct target *target, const char *folder, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", folder, name);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct ucred peer;
    return connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                   getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
                   peer.pid == target->pid
               ? g_steal_fd(&fd)
               : -1;
}

/* Sockets of earlier processes with its pid may lie there too. */
static int connect_to(const struct target *target)
{
    g_auto(GStrv) environment = target_environment(target);
    const char *chosen = g_environ_getenv(environment, "TMPDIR");
    AUTO_CLOSE int folder = target_open_folder(target, chosen && *chosen ? chosen : "/tmp");
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", folder);
    g_autofree char *pattern = g_strdup_printf("dotnet-diagnostic-%d-*-socket", target->own_pid);
    g_autoptr(GDir) names = g_dir_open(path, 0, NULL);
    int fd = -1;
    for (const char *name; fd < 0 && names && (name = g_dir_read_name(names));)
        if (g_pattern_match_simple(pattern, name))
            fd = connect_if_its_own(target, path, name);
    return fd;
}

/* Each command has a connection of its own. Returns that, or -1. */
static int send_command(const struct target *target, uint16_t command, const GByteArray *payload)
{
    g_autoptr(GByteArray) message = g_byte_array_new();
    g_byte_array_append(message, (const uint8_t *)MAGIC, sizeof MAGIC);
    bytes_put_unsigned(message, HEADER_SIZE + payload->len, sizeof(uint16_t));
    bytes_put_unsigned(message, command, sizeof(uint32_t));
    g_byte_array_append(message, payload->data, payload->len);
    AUTO_CLOSE int fd = connect_to(target);
    return send(fd, message->data, message->len, MSG_NOSIGNAL) == message->len ? g_steal_fd(&fd)
                                                                               : -1;
}

struct dotnet_session *dotnet_session_start(const struct target *target,
                                            enum dotnet_session_kind kind,
                                            struct nettrace_reader reader)
{
    g_autoptr(GByteArray) request = g_byte_array_new();
    bytes_put_unsigned(request, BUFFER_MIB, sizeof(uint32_t));
    bytes_put_unsigned(request, FORMAT_NETTRACE, sizeof(uint32_t));
    bytes_put_unsigned(request, kind == DOTNET_RUNDOWN, 1);
    bytes_put_unsigned(request, 1, sizeof(uint32_t)); /* providers */
    bytes_put_unsigned(request, KEYWORD_JIT, sizeof(uint64_t));
    bytes_put_unsigned(request, LEVEL_VERBOSE, sizeof(uint32_t));
    bytes_put_unsigned(request, sizeof PROVIDER, sizeof(uint32_t));
    for (size_t i = 0; i < sizeof PROVIDER; i++)
        bytes_put_unsigned(request, PROVIDER[i], sizeof(gunichar2));
    bytes_put_unsigned(request, 0, sizeof(uint32_t)); /* no arguments */
    int fd = send_command(target, COLLECT_TRACING, request);
    if (fd < 0)
        return NULL;
    struct dotnet_session *session = g_new(struct dotnet_session, 1);
    *session = (struct dotnet_session){
        target, reader, fd, -1, g_byte_array_new(), .is_stopping = kind == DOTNET_RUNDOWN};
    return session;
}

static void parse(struct dotnet_session *session)
{
    GByteArray *unread = session->unread;
    if (!session->id && unread->len >= REPLY_SIZE) {
        struct cursor reply = cursor_over(unread->data, REPLY_SIZE);
        cursor_bytes(&reply, sizeof MAGIC + sizeof(uint16_t));
        if (cursor_u32(&reply) != REPLY_OK || !(session->id = cursor_u64(&reply)))
            session->reader.state = NETTRACE_DAMAGED;
        g_byte_array_remove_range(unread, 0, REPLY_SIZE);
    }
    if (session->id && unread->len > 0)
        g_byte_array_remove_range(unread, 0,
                                  nettrace_read(&session->reader, unread->data, unread->len));
}

bool dotnet_session_poll(struct dotnet_session *session)
{
    for (int i = 0; i < MOST_READS && session->fd >= 0; i++) {
        uint8_t bytes[READ_SIZE];
        ssize_t size = recv(session->fd, bytes, sizeof bytes, 0);
        if (size < 0 && errno == EAGAIN)
            break;
        g_byte_array_append(session->unread, bytes, MAX(size, 0));
        parse(session);
        if (size <= 0 || session->reader.state != NETTRACE_OPEN)
            file_close(&session->fd);
    }
    if (session->is_stopping && session->id && session->fd >= 0 && session->stop_fd < 0) {
        g_autoptr(GByteArray) request = g_byte_array_new();
        bytes_put_unsigned(request, session->id, sizeof session->id);
        session->stop_fd = send_command(session->target, STOP_TRACING, request);
        if (session->stop_fd < 0)
            file_close(&session->fd);
    }
    return session->fd >= 0;
}

bool dotnet_session_finish(struct dotnet_session *session)
{
    session->is_stopping = true;
    uint64_t deadline = clock_now() + PATIENCE;
    for (uint64_t now; dotnet_session_poll(session) && (now = clock_now()) < deadline;)
        poll(&(struct pollfd){session->fd, .events = POLLIN}, 1,
             (deadline - now) / MILLISECOND + 1);
    bool is_whole = session->reader.state == NETTRACE_ENDED;
    file_close(&session->fd);
    file_close(&session->stop_fd);
    g_byte_array_unref(session->unread);
    g_free(session);
    return is_whole;
}
