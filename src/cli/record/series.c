#include "cli/record/series.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/cli.h"
#include "cli/record/export_queue.h"

#define SHORTEST_INTERVAL (100 * MILLISECOND)

bool record_series_init(struct record_series *series, const struct record_series_options *options,
                        GError **error)
{
    if (!options->every)
        return !(options->keep || options->command) ||
               error_set_code(error, ERROR_USAGE, "%s needs --every, as in --every 60s",
                              options->keep ? "--keep" : "--on-file");
    if (!cli_parse_duration("--every", options->every, &series->series.interval, error))
        return false;
    if (series->series.interval < SHORTEST_INTERVAL)
        return error_set_code(error, ERROR_USAGE, "--every needs a time of at least 100ms");
    if (options->keep &&
        !g_ascii_string_to_unsigned(options->keep, 10, 1, G_MAXUINT, &series->keep, NULL))
        return error_set_code(error, ERROR_USAGE, "--keep needs a number from 1 up, not '%s'",
                              options->keep);
    series->command = options->command;
    return true;
}

/* The date goes before all extensions, which tell the format. Such names sort by time. */
static char *dated_path(const char *template, uint64_t date)
{
    const char *slash = strrchr(template, '/'), *name = slash ? slash + 1 : template;
    const char *extension = strchrnul(name + 1, '.');
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(date / SECOND);
    g_autofree char *stamp = g_date_time_format(time, "%Y%m%dT%H%M%S");
    /* No command should take the path for an option. */
    return g_strdup_printf("%s%.*s-%s.%03" PRIu64 "Z%s", template[0] == '-' ? "./" : "",
                           (int)(extension - template), template, stamp,
                           date % SECOND / MILLISECOND, extension);
}

static void free_file(void *pointer)
{
    struct finished_file *file = pointer;
    g_free(file->path);
    g_free(file);
}

static struct finished_file *end_file(struct record_series *series, uint64_t date)
{
    struct finished_file *file = g_new(struct finished_file, 1);
    *file = (struct finished_file){g_strdup(series->output->path), series->date, .until = date};
    series->date = date;
    return file;
}

static bool finish_exports(struct record_series *series, GError **error)
{
    return !series->exports || export_queue_finish(g_steal_pointer(&series->exports), error);
}

bool record_series_close(struct record_series *series, GError **error)
{
    if (!finish_exports(series, error) || !record_output_close(series->output, error))
        return false;
    g_async_queue_push(series->finished, end_file(series, clock_read(CLOCK_REALTIME)));
    return true;
}

static struct output_file *next_file(void *context, uint64_t date, GError **error)
{
    struct record_series *series = context;
    struct record_output *output = series->output;
    const char *format_name = output->format ? output->format->name : NULL;
    series->exports = series->exports ?: export_queue_start(series->finished);
    struct finished_file *file = end_file(series, date);
    if (!export_queue_add(series->exports, output, file, error)) {
        free_file(file);
        return NULL;
    }
    g_autofree char *path = dated_path(series->template, date);
    return record_output_open(output, path, format_name, error) ? output->recording : NULL;
}

bool record_series_open(struct record_series *series, struct record_output *output,
                        const char *template, const char *format_name, GError **error)
{
    struct stat status;
    if (!*template || g_str_equal(template, "-") || g_str_has_suffix(template, "/") ||
        g_str_has_prefix(template, "/dev/std") ||
        (stat(template, &status) == 0 && !S_ISREG(status.st_mode)))
        return error_set_code(error, ERROR_USAGE,
                              "--every names its files after -o, so that must be a file's name, "
                              "such as profiles/app.jitscope, not '%s'",
                              template);
    series->output = output;
    series->template = template;
    series->finished = g_async_queue_new_full(free_file);
    series->series.next = next_file;
    series->series.context = series;
    series->date = clock_read(CLOCK_REALTIME);
    g_autofree char *path = dated_path(template, series->date);
    return record_output_open(output, path, format_name, error);
}

static void start_command(struct record_series *series)
{
    struct finished_file *file = g_queue_pop_head(&series->waiting);
    int failure = file_script_start(series->command, file, &series->runner);
    if (failure) {
        cli_say("warning: cannot run --on-file on %s: %s", file->path, g_strerror(failure));
        series->mishaps++;
    } else {
        series->running = g_steal_pointer(&file->path);
    }
    free_file(file);
}

static void reap_command(struct record_series *series)
{
    int status = 0;
    if (waitpid(series->runner, &status, WNOHANG) == 0)
        return;
    if (WIFSIGNALED(status))
        cli_say("warning: --on-file died of signal %d on %s", WTERMSIG(status), series->running);
    else if (status)
        cli_say("warning: --on-file exited with %d on %s", WEXITSTATUS(status), series->running);
    series->mishaps += status != 0;
    g_clear_pointer(&series->running, g_free);
}

/* The limit protects the disk, so it holds even against a command that has fallen behind. */
static void remove_oldest(struct record_series *series, GList *link)
{
    g_autofree char *path = link->data;
    g_queue_delete_link(&series->kept, link);
    const struct finished_file *next = g_queue_peek_head(&series->waiting);
    if (next && g_str_equal(path, next->path)) {
        cli_say("warning: --on-file is too slow, so --keep removed %s before its turn", path);
        free_file(g_queue_pop_head(&series->waiting));
        series->mishaps++;
    }
    if (unlink(path) < 0 && errno != ENOENT)
        cli_say("warning: cannot remove %s: %s", path, g_strerror(errno));
}

static void remove_excess(struct record_series *series)
{
    /* The file that the command is at can only be the oldest. It stays, and does not count. */
    bool spares_head =
        series->running && g_strcmp0(series->running, g_queue_peek_head(&series->kept)) == 0;
    while (series->kept.length > series->keep + spares_head)
        remove_oldest(series, g_queue_peek_nth_link(&series->kept, spares_head));
}

bool record_series_tend(void *context)
{
    struct record_series *series = context;
    for (struct finished_file *file; (file = g_async_queue_try_pop(series->finished));) {
        series->file_count++;
        if (series->keep)
            g_queue_push_tail(&series->kept, g_strdup(file->path));
        if (file->lacks_export)
            cli_say("warning: exports failed or fell behind, so %s stays a recording", file->path);
        if (series->command && !file->lacks_export)
            g_queue_push_tail(&series->waiting, file);
        else
            free_file(file);
    }
    if (series->running)
        reap_command(series);
    if (!series->running && series->waiting.length > 0)
        start_command(series);
    remove_excess(series);
    return series->running || series->waiting.length > 0;
}

void record_series_conclude(struct record_series *series)
{
    if (series->running)
        kill(-series->runner, SIGTERM);
    uint64_t missed = series->mishaps + series->waiting.length + (series->running != NULL);
    if (missed)
        cli_say("warning: --on-file failed on, or did not finish, %" PRIu64 " of %" PRIu64 " files",
                missed, series->file_count);
}

void record_series_clear(struct record_series *series)
{
    finish_exports(series, NULL);
    g_clear_pointer(&series->finished, g_async_queue_unref);
    g_queue_clear_full(&series->kept, g_free);
    g_queue_clear_full(&series->waiting, free_file);
    g_free(series->running);
}
