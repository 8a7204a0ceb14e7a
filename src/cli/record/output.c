#include "cli/record/output.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/files/file.h"
#include "cli/extension.h"
#include "import/import.h"
#include "profile/recording/reader.h"
#include "profile/streams.h"
#include "view/explain/words.h"

static bool choose_format(struct record_output *output, const char *name, GError **error)
{
    output->format = name ? export_format_named(name) : export_format_for_path(output->path);
    if (output->format)
        return true;
    if (!name) {
        g_autofree char *extensions = export_format_extensions();
        g_autofree char *instead =
            g_strconcat("record writes a recording (.jitscope), or one of ", extensions, NULL);
        return extension_check(output->path, NULL, instead, error);
    }
    g_autofree char *names = export_format_names();
    return error_set_code(error, ERROR_USAGE, "no format '%s'; -f takes %s", name, names);
}

/* What an earlier run has left may be its only copy. */
static struct output_file *create_unused(const char *stem, GError **error)
{
    for (unsigned number = 1;; number++) {
        g_autofree char *path = number == 1 ? g_strconcat(stem, ".jitscope", NULL)
                                            : g_strdup_printf("%s.%u.jitscope", stem, number);
        if (lstat(path, &(struct stat){0}) < 0)
            return output_file_create(path, error);
    }
}

/* Beside the export, or for a pipe in the working folder: where the user looks after a kill. */
static struct output_file *create_recording(const struct record_output *output, GError **error)
{
    g_autofree char *name = g_strconcat("profile.", output->format->name, NULL);
    struct output_file *file = create_unused(output->export ? name : output->path, NULL);
    g_autofree char *elsewhere = g_strdup_printf("%s/%s.%d", g_get_tmp_dir(), name, getpid());
    return file ?: create_unused(elsewhere, error);
}

bool record_output_open(struct record_output *output, const char *path, const char *format_name,
                        GError **error)
{
    output->path = g_strdup(path);
    if (!choose_format(output, format_name, error))
        return false;
    if (!export_check_labels(output->format ?: &(struct export_format){.name = "a recording"},
                             output->options.labels, error))
        return false;
    AUTO(output_file) file = output_file_create(path, error);
    if (!file)
        return false;
    if (!output->format) {
        if (isatty(fileno(file->stream)))
            return error_set_code(error, ERROR_USAGE,
                                  "a recording is not text; redirect it, or name a file with -o");
        output->recording = g_steal_pointer(&file);
        return true;
    }
    /* Where it needs a temporary name, a kill should not leave that in the user's folder. */
    if (!file->is_replacement)
        output->export = g_steal_pointer(&file);
    output->recording = create_recording(output, error);
    return output->recording;
}

bool record_output_close(struct record_output *output, GError **error)
{
    if (!output->format)
        return true;
    g_autoptr(GMappedFile) mapped =
        g_mapped_file_new_from_fd(fileno(output->recording->stream), false, error);
    if (!mapped)
        return false;
    g_autoptr(GBytes) content = g_mapped_file_get_bytes(mapped);
    AUTO(profile) profile = profile_create();
    if (!recording_read(content, true, output->path, profile, error) ||
        !import_finish(profile, error))
        return false;
    profile_choose_default_stream(profile);
    if (output->format->shows_code)
        findings_add_comments(profile);
    if (!(output->export || (output->export = output_file_create(output->path, error))) ||
        !export_write(output->format, profile, &output->options, output->export, error))
        return false;
    output_file_remove(output->recording);
    return true;
}

/* The program may have removed the folder, with the recording in it. */
static char *copy_elsewhere(const struct output_file *recording)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fileno(recording->stream), false, NULL);
    g_autofree char *path = NULL;
    AUTO_CLOSE int fd = file ? g_file_open_tmp("profile-XXXXXX.jitscope", &path, NULL) : -1;
    if (fd < 0)
        return NULL;
    if (file_write_all(fd, g_mapped_file_get_contents(file), g_mapped_file_get_length(file)))
        return g_steal_pointer(&path);
    unlink(path);
    return NULL;
}

void record_output_say_kept(const struct record_output *output, GError **error)
{
    const struct output_file *recording = output->recording;
    if (!output->format || !recording || recording->is_replacement)
        return;
    g_autofree char *path =
        access(recording->path, F_OK) == 0 ? g_strdup(recording->path) : copy_elsewhere(recording);
    if (path)
        error_prefix(error, "the recording is kept in %s", path);
}

void record_output_clear(struct record_output *output)
{
    output_file_destroy(output->recording);
    output_file_destroy(output->export);
    g_free(output->path);
    *output = (struct record_output){.options = output->options};
}
