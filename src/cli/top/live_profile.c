#include "cli/top/live_profile.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/files/file.h"
#include "base/files/scratch.h"
#include "base/lock.h"
#include "import/import.h"
#include "view/filter.h"

#define FILE_TIME (120 * SECOND)

struct live_profile {
    struct scratch scratch;
    struct series series;
    struct file_sink *sink;

    GMutex lock; /* for the rest, which the naming thread changes */
    struct output_file *earlier, *current;
    unsigned file_count;
    uint64_t current_start;
};

static struct output_file *next_file(void *context, G_GNUC_UNUSED uint64_t date, GError **error)
{
    struct live_profile *live = context;
    AUTO_LOCK(&live->lock);
    g_autofree char *path =
        g_strdup_printf("%s/%u.jitscope", live->scratch.path, live->file_count++);
    AUTO(output_file) file = output_file_create(path, error);
    if (!file || !output_file_commit(file, error))
        return NULL;
    if (live->earlier) {
        output_file_remove(live->earlier);
        output_file_destroy(live->earlier);
    }
    live->earlier = live->current;
    live->current_start = clock_now();
    return live->current = g_steal_pointer(&file);
}

struct live_profile *live_profile_create(GError **error)
{
    AUTO(live_profile) live = g_new0(struct live_profile, 1);
    g_mutex_init(&live->lock);
    live->series = (struct series){FILE_TIME, .next = next_file, .context = live};
    if (!scratch_create(&live->scratch, g_get_tmp_dir())) {
        error_set_errno(error, "top needs a folder; set TMPDIR to one that you can write to");
        return NULL;
    }
    if (!next_file(live, 0, error))
        return NULL;
    live->sink = file_sink_create(live->current->stream, live->current->path, &live->series);
    file_sink_allow_next_file(live->sink);
    return g_steal_pointer(&live);
}

void live_profile_destroy(struct live_profile *live)
{
    g_clear_pointer(&live->sink, file_sink_destroy);
    g_clear_pointer(&live->earlier, output_file_destroy);
    g_clear_pointer(&live->current, output_file_destroy);
    scratch_clear(&live->scratch);
    g_mutex_clear(&live->lock);
    g_free(live);
}

struct sink live_profile_sink(const struct live_profile *live)
{
    return (struct sink){&file_sink_type, live->sink};
}

bool live_profile_finish(struct live_profile *live, GError **error)
{
    return file_sink_finish(live->sink, error);
}

/* The earlier file is left out if the window does not reach it. */
static GStrv list_files(struct live_profile *live, uint64_t window)
{
    AUTO_LOCK(&live->lock);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    if (live->earlier && (!window || clock_now() - live->current_start < window + SECOND))
        g_strv_builder_add(paths, live->earlier->path);
    g_strv_builder_add(paths, live->current->path);
    return g_strv_builder_end(paths);
}

struct profile *live_profile_read(struct live_profile *live, uint64_t window)
{
    g_auto(GStrv) paths = list_files(live, window);
    AUTO(profile) profile = import_open_all((const char *const *)paths, NULL);
    if (!profile || profile_sums(profile)->rows == 0)
        return NULL;
    uint64_t end = MAX(profile->totals.duration, profile_sums(profile)->last_time);
    struct filter filter = {.from = window ? end - MIN(end, window) : 0};
    return filter_apply(&filter, profile, NULL) ? g_steal_pointer(&profile) : NULL;
}

static bool copy_file(const char *from, const char *to, GError **error)
{
    g_autoptr(GBytes) content = file_read_whole(from, error);
    AUTO(output_file) file = content ? output_file_create(to, error) : NULL;
    if (file)
        fwrite(g_bytes_get_data(content, NULL), 1, g_bytes_get_size(content), file->stream);
    return file && output_file_commit(file, error);
}

char *live_profile_save(struct live_profile *live, GError **error)
{
    g_auto(GStrv) paths = list_files(live, 0);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stem = g_date_time_format(now, "top-%Y%m%dT%H%M%S");
    g_autoptr(GString) names = g_string_new(NULL);
    for (char **path = paths; *path; path++) {
        g_autofree char *name = g_strconcat(stem, path[1] ? "-earlier" : "", ".jitscope", NULL);
        if (!copy_file(*path, name, error))
            return NULL;
        g_string_append_printf(names, "%s%s", names->len ? " " : "", name);
    }
    return g_strdup(names->str);
}
