/* What a descriptor of another process refers to. Looking disturbs nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum open_file_kind {
    OPEN_FILE_OTHER,
    OPEN_FILE_REGULAR,
    OPEN_FILE_PIPE,
    OPEN_FILE_SOCKET,
    OPEN_FILE_TERMINAL,
    OPEN_FILE_ENDLESS, /* /dev/zero, /dev/urandom and the like */
};

enum open_file_kind open_file_kind(pid_t tid, int fd);

/* Whether it lacks O_NONBLOCK. */
bool open_file_blocks(pid_t tid, int fd);

struct socket_state {
    int domain, type;
    uint64_t receive_timeout, send_timeout; /* 0: none */
    bool has_error;                         /* that its next call will report */
};

/* All zero if it is no socket, or the kernel will not lend it to us. */
struct socket_state open_file_socket(pid_t tid, int fd);
