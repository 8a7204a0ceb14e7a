#include "cli/top/diverted_output.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files/file.h"

void diverted_output_begin(struct diverted_output *output)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    output->kept = MAX(open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_APPEND | O_CLOEXEC, 0600), 0);
    for (int fd = STDIN_FILENO; output->kept && fd <= STDERR_FILENO; fd++) {
        output->saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        dup2(fd == STDIN_FILENO ? nothing : output->kept, fd);
    }
}

void diverted_output_end(struct diverted_output *output)
{
    for (int fd = STDIN_FILENO; output->kept && fd <= STDERR_FILENO; fd++) {
        dup2(output->saved[fd], fd);
        close(output->saved[fd]);
    }
}

void diverted_output_clear(struct diverted_output *output)
{
    char buffer[BUFSIZ];
    for (size_t at = 0, size;
         output->kept && (size = file_read_at(output->kept, buffer, sizeof buffer, at)); at += size)
        fwrite(buffer, 1, size, stdout);
    if (output->kept)
        close(output->kept);
    output->kept = 0;
}
