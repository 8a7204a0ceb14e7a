#include "cli/record_output.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/file.h"
#include "profile/recording_reader.h"

static bool choose_format(struct record_output *output, const char *name, GError **error)
{
    output->format = name ? export_format_named(name) : export_format_for_path(output->path);
    if (output->format || !name)
        return true;
    g_autofree char *names = export_format_names();
    return error_set_code(error, ERROR_USAGE, "no format '%s'; -f takes %s", name, names);
}

bool record_output_open(struct record_output *output, const char *path, const char *format_name,
                        GError **error)
{
    output->path = g_strdup(path);
    if (!choose_format(output, format_name, error))
        return false;
    if (!export_check_labels(output->format ?: &(struct export_format){.name = "a recording"},
                             output->labels, error))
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
    output->recording = g_new0(struct output_file, 1);
    output->recording->path = g_strdup(path);
    output->recording->stream = fdopen(memfd_create("recording", MFD_CLOEXEC), "w");
    return output->recording->stream || output_file_failed(path, error);
}

static void rescue(GBytes *recording, GError **error)
{
    g_autofree char *path = NULL;
    AUTO_CLOSE int fd = g_file_open_tmp("profile-XXXXXX.jitscope", &path, NULL);
    if (fd >= 0 &&
        file_write_all(fd, g_bytes_get_data(recording, NULL), g_bytes_get_size(recording)))
        error_prefix(error, "the recording is kept in %s", path);
    else if (fd >= 0)
        unlink(path);
}

bool record_output_close(struct record_output *output, GError **error)
{
    if (!output->format)
        return true;
    g_autoptr(GMappedFile) memory =
        g_mapped_file_new_from_fd(fileno(output->recording->stream), false, error);
    if (!memory)
        return false;
    g_autoptr(GBytes) content = g_mapped_file_get_bytes(memory);
    AUTO(profile) profile = profile_create();
    struct export_options options = {.labels = output->labels};
    if (recording_read(content, output->path, profile, error) &&
        (output->export || (output->export = output_file_create(output->path, error))) &&
        export_write(output->format, profile, &options, output->export, error))
        return true;
    g_clear_pointer(&output->export, output_file_destroy);
    rescue(content, error);
    return false;
}

void record_output_clear(struct record_output *output)
{
    output_file_destroy(output->recording);
    output_file_destroy(output->export);
    g_free(output->path);
    *output = (struct record_output){.labels = output->labels};
}
