#include "code/debug/debuginfod_fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/files/file.h"
#include "base/files/own_program.h"
#include "base/late_library.h"
#include "base/spawn.h"

#define LIBRARY "libdebuginfod.so.1"

/* From <elfutils/debuginfod.h>, so that building needs no package for what is optional to run. */
struct debuginfod_client *debuginfod_begin(void);
void debuginfod_set_progressfn(struct debuginfod_client *client,
                               int (*report)(struct debuginfod_client *, long done, long total));
int debuginfod_find_debuginfo(struct debuginfod_client *client, const unsigned char *build_id,
                              int size, char **path);

/* What the fetching process sends on its standard output. The last has a failure or a path. */
struct message {
    uint64_t bytes;
    int failure;
    char path[PATH_MAX];
};

/* In a session of its own: what Ctrl-C means for a fetch is for us to decide. */
static int spawn(pid_t *pid, const char *build_id, int output)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDERR_FILENO);
    char *words[] = {"jitscope", DEBUGINFOD_FETCH_COMMAND, (char *)build_id, NULL};
    g_autofree char *program = own_program_path();
    return spawn_in_own_session(pid, program, &files, words, environ);
}

void debuginfod_fetch_start(struct debuginfod_fetch *fetch, const char *build_id)
{
    int ends[2] = {-1, -1};
    int failure = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? errno : 0;
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    failure = failure ?: spawn(&fetch->pid, build_id, theirs);
    if (failure)
        *fetch = (struct debuginfod_fetch){.has_ended = true,
                                           .failure = failure == ENOENT ? ENOEXEC : failure};
    else
        fetch->socket = g_steal_fd(&ours);
}

void debuginfod_fetch_poll(struct debuginfod_fetch *fetch)
{
    if (!fetch->pid)
        return;
    struct message message;
    ssize_t size;
    while ((size = recv(fetch->socket, &message, sizeof message, MSG_DONTWAIT)) > 0) {
        fetch->bytes = message.bytes;
        fetch->failure = message.failure;
        if (size > (ssize_t)offsetof(struct message, path) && !fetch->path)
            fetch->path = g_strndup(message.path, size - offsetof(struct message, path));
    }
    if (size < 0 && errno == EAGAIN)
        return;
    close(fetch->socket);
    waitpid(fetch->pid, NULL, 0);
    fetch->pid = 0;
    fetch->has_ended = true;
    fetch->failure = fetch->path ? 0 : fetch->failure ?: ECANCELED;
}

void debuginfod_fetch_clear(struct debuginfod_fetch *fetch)
{
    if (fetch->pid)
        close(fetch->socket);
    g_free(fetch->path);
}

static bool send_message(const struct message *message, int flags)
{
    size_t size = offsetof(struct message, path) + strlen(message->path);
    return send(STDOUT_FILENO, message, size, MSG_NOSIGNAL | flags) >= 0 || errno == EAGAIN;
}

/* The client writes to BUILD-ID/debuginfo.XXXXXX in its cache, and does not tell where that is. */
static void remove_partial_file(void)
{
    g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *link = g_build_filename("/proc/self/fd", name, NULL);
        g_autofree char *path = g_file_read_link(link, NULL);
        if (path && g_pattern_match_simple("*/debuginfo.??????", path))
            unlink(path);
    }
}

/*
 * The client calls this at least once a second. If we asked it to give up, version 0.188 would note
 * in its cache that no server has the file, for us and for every debugger.
 */
static int report(G_GNUC_UNUSED struct debuginfod_client *client, long done,
                  G_GNUC_UNUSED long total)
{
    if (send_message(&(struct message){.bytes = MAX(done, 0)}, MSG_DONTWAIT))
        return 0;
    remove_partial_file();
    _exit(EXIT_FAILURE);
}

static int download(const char *build_id, char path[static PATH_MAX])
{
    typeof(debuginfod_begin) *begin = LATE_FUNCTION(LIBRARY, debuginfod_begin);
    struct debuginfod_client *client = begin ? begin() : NULL;
    if (!client)
        return ELIBACC;
    LATE_FUNCTION(LIBRARY, debuginfod_set_progressfn)(client, report);
    g_autofree char *cached = NULL;
    int fd = LATE_FUNCTION(LIBRARY, debuginfod_find_debuginfo)(
        client, (const unsigned char *)build_id, 0, &cached);
    if (fd >= 0)
        g_strlcpy(path, cached, PATH_MAX);
    return fd < 0 ? -fd : 0;
}

/* The host's client library would need the host's C library, so an archive asks its program. */
static int download_with_program(const char *build_id, char path[static PATH_MAX])
{
    char *words[] = {"debuginfod-find", "debuginfo", (char *)build_id, NULL};
    g_autofree char *output = NULL, *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, &complaint,
                      &status, NULL))
        return ELIBEXEC;
    if (status != 0)
        return strstr(complaint, g_strerror(ENOENT)) ? ENOENT : ECOMM;
    g_strlcpy(path, g_strchomp(output), PATH_MAX);
    return 0;
}

void debuginfod_fetch_serve(const char *build_id)
{
    struct message message = {0};
    g_autofree char *archive = own_program_archive_folder();
    message.failure = (archive ? download_with_program : download)(build_id, message.path);
    _exit(!send_message(&message, 0));
}
