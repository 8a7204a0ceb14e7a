/*
 * Finds room in the results file. A lock on its first byte guards the list of records, and a lock
 * on a record's second byte claims its counters. The mapping keeps that claim alive after the file
 * is closed, so the kernel gives it up however the process ends, and a later run adds on top.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "probe.h"

static size_t length_of(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

static void warn(struct probe_state *state, const char *cause)
{
    const char *cure = "; set " COVERAGE_VARIABLE " to another file\n";
    const char *words[] = {"jitscope: warning: cannot add coverage to ", state->path, ": ", cause,
                           cure};
    struct iovec parts[sizeof words / sizeof *words];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        parts[i] = (struct iovec){(char *)words[i], length_of(words[i])};
    if (!state->has_warned)
        SYSTEM_CALL(writev, 2, parts, sizeof parts / sizeof *parts);
    state->has_warned = true;
}

/* Copies the variable's value to `value`, which has room for PATH_MAX bytes and is zeroed. */
static void read_variable(char *value)
{
    static const char wanted[] = COVERAGE_VARIABLE "=";
    const size_t name_length = sizeof wanted - 1;
    long fd = SYSTEM_CALL(openat, AT_FDCWD, "/proc/self/environ", O_RDONLY | O_CLOEXEC);
    char chunk[256] = {0};
    size_t column = 0;
    bool matches = true, is_done = false;
    for (long size; !is_done && (size = SYSTEM_CALL(read, fd, chunk, sizeof chunk)) > 0;) {
        for (long i = 0; i < size && !is_done; i++) {
            if (!chunk[i]) {
                is_done = matches && column >= name_length;
                column = 0;
                matches = true;
                continue;
            }
            if (column < name_length)
                matches &= chunk[i] == wanted[column];
            else if (matches && column - name_length < PATH_MAX - 1)
                value[column - name_length] = chunk[i];
            column++;
        }
    }
    SYSTEM_CALL(close, fd);
}

/* The path is made absolute now, as the program may change folder before its next thread. */
static void choose_path(struct probe_state *state)
{
    read_variable(state->buffer);
    const char *name = state->buffer[0] ? state->buffer : COVERAGE_DEFAULT_PATH;
    long length = 0;
    if (name[0] != '/')
        length = SYSTEM_CALL(getcwd, state->path, PATH_MAX - length_of(name) - 1);
    if (length > 0)
        state->path[length - 1] = '/';
    char *end = state->path + (length > 0 ? length : 0);
    while ((*end++ = *name++))
        ;
}

static bool lock(long fd, int command, short type, uint64_t offset)
{
    struct flock range = {.l_type = type, .l_start = offset, .l_len = 1};
    return SYSTEM_CALL(fcntl, fd, command, &range) == 0;
}

struct search {
    long fd;
    uint64_t end; /* of the records */
    bool has_map;
    uint64_t counters; /* the offset of those that we claimed, or 0 */
};

/* These return what is wrong, or NULL. */
static const char *read_records(const struct probe_header *header, struct search *search)
{
    const struct coverage_identity *own = &header->identity;
    struct coverage_record record = {0};
    for (long size;
         (size = SYSTEM_CALL(pread64, search->fd, &record, sizeof record, search->end));) {
        if (size != sizeof record || record.magic != COVERAGE_MAGIC ||
            record.version != COVERAGE_VERSION || record.body_offset < sizeof record ||
            (record.body_offset | record.body_size) >> 40)
            return "it holds something else";
        if (record.identity.path == own->path && record.identity.build != own->build)
            return "it holds the results of a different build";
        uint64_t body = search->end + record.body_offset;
        char last;
        if (record.kind != COVERAGE_UNFINISHED &&
            SYSTEM_CALL(pread64, search->fd, &last, 1, body + record.body_size - 1) != 1)
            return "it is cut short";
        bool is_ours = record.identity.map == own->map;
        search->has_map |= is_ours && record.kind == COVERAGE_MAP;
        if (is_ours && record.kind == COVERAGE_COUNTERS && !search->counters &&
            record.body_size == header->counters_size && body % MACHINE_LARGEST_PAGE == 0 &&
            lock(search->fd, F_OFD_SETLK, F_WRLCK, search->end + 1))
            search->counters = body;
        search->end += coverage_record_length(&record);
    }
    return NULL;
}

static bool write_at(long fd, const void *bytes, uint64_t size, uint64_t offset)
{
    return SYSTEM_CALL(pwrite64, fd, bytes, size, offset) == (long)size;
}

/* The disk must have the blocks now, or a probe would get SIGBUS when it is full. */
static bool reserve(long fd, uint64_t offset, uint64_t size)
{
    long result = SYSTEM_CALL(fallocate, fd, 0, offset, size);
    return result == 0 || (result == -EOPNOTSUPP && !SYSTEM_CALL(ftruncate, fd, offset + size));
}

static bool append(struct search *search, struct coverage_record record, const void *body)
{
    uint64_t start = search->end;
    uint32_t kind = record.kind;
    search->end += coverage_record_length(&record);
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM_CALL(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    record.kind = COVERAGE_UNFINISHED;
    return search->end <= limit.rlim_cur && write_at(search->fd, &record, sizeof record, start) &&
           reserve(search->fd, start, search->end - start) &&
           (!body || write_at(search->fd, body, record.body_size, start + record.body_offset)) &&
           write_at(search->fd, &kind, sizeof kind, start + offsetof(struct coverage_record, kind));
}

static const char *claim_counters(const struct probe_header *header, struct search *search)
{
    const char *fault = read_records(header, search);
    if (fault)
        return fault;
    struct coverage_record record = {COVERAGE_MAGIC, COVERAGE_VERSION, COVERAGE_MAP,
                                     sizeof record,  header->map_size, header->identity};
    if (!search->has_map && !append(search, record, (const char *)header + header->map))
        return "there is no room";
    if (search->counters)
        return NULL;
    uint64_t start = search->end;
    search->counters = (start + sizeof record + MACHINE_LARGEST_PAGE - 1) & -MACHINE_LARGEST_PAGE;
    record.kind = COVERAGE_COUNTERS;
    record.body_offset = search->counters - start;
    record.body_size = header->counters_size;
    lock(search->fd, F_OFD_SETLK, F_WRLCK, start + 1);
    return append(search, record, NULL) ? NULL : "there is no room";
}

static uint64_t piece_size(const struct probe_header *header, uint64_t byte)
{
    uint64_t left = header->counters_size - byte;
    return left < PROBE_LANE_SIZE ? left : PROBE_LANE_SIZE;
}

static const char *map_counters(const struct probe_header *header, char *lane, long fd)
{
    struct stat status = {0};
    if (SYSTEM_CALL(fstat, fd, &status) != 0 || !S_ISREG(status.st_mode))
        return "it is not a regular file";
    if (!lock(fd, F_OFD_SETLKW, F_WRLCK, 0))
        return "it cannot be locked";
    struct search search = {.fd = fd};
    const char *fault = claim_counters(header, &search);
    lock(fd, F_OFD_SETLK, F_UNLCK, 0);
    for (uint64_t byte = 0; !fault && byte < header->counters_size; byte += PROBE_LANE_SIZE) {
        long place = (long)(lane + probe_counter_offset(byte)), size = piece_size(header, byte);
        if (SYSTEM_CALL(mmap, place, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
                        search.counters + byte) == place)
            continue;
        SYSTEM_CALL(mmap, place, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        fault = "it cannot be mapped";
    }
    return fault;
}

static bool is_own_link(const char *path)
{
    struct stat status = {0};
    return SYSTEM_CALL(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISLNK(status.st_mode) &&
           (status.st_uid == 0 || status.st_uid == SYSTEM_CALL(geteuid, 0));
}

static const char *open_and_map(const struct probe_header *header, char *lane, const char *path)
{
    /* The variable must not let a user make a privileged program write where they choose. */
    if (SYSTEM_CALL(getuid, 0) != SYSTEM_CALL(geteuid, 0) ||
        SYSTEM_CALL(getgid, 0) != SYSTEM_CALL(getegid, 0))
        return "the program runs with another user's rights";
    const int flags = O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    long fd = SYSTEM_CALL(openat, AT_FDCWD, path, flags | O_NOFOLLOW, 0600);
    if (fd == -ELOOP && !is_own_link(path))
        return "it is another user's link";
    if (fd == -ELOOP)
        fd = SYSTEM_CALL(openat, AT_FDCWD, path, flags, 0600);
    if (fd < 0)
        return fd == -ENOENT ? "its folder does not exist" : "it cannot be opened for writing";
    const char *fault = map_counters(header, lane, fd);
    SYSTEM_CALL(close, fd);
    return fault;
}

/* For a program that has since lost its way to the file. */
static void share(const struct probe_header *header, const char *source, char *lane)
{
    for (uint64_t byte = 0; lane != source && byte < header->counters_size; byte += PROBE_LANE_SIZE)
        SYSTEM_CALL(mremap, source + probe_counter_offset(byte), 0, piece_size(header, byte),
                    MREMAP_MAYMOVE | MREMAP_FIXED, lane + probe_counter_offset(byte));
    probe_prepare_sharing(header, lane);
}

void probe_attach(const struct probe_header *header, char *lane)
{
    struct probe_state *state = probe_state_of(header);
    if (!state->path[0])
        choose_path(state);
    const char *fault = open_and_map(header, lane, state->path);
    if (!fault)
        state->mapped_lane = lane;
    else if (state->mapped_lane)
        share(header, state->mapped_lane, lane);
    else
        warn(state, fault);
}
