#include "export/packing.h"

#include <unistd.h>

#include "base/binary/gzip.h"
#include "base/error.h"

bool packing_has_extension(const char *path, const char *extension)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    g_autofree char *gzipped = g_strconcat(extension, ".gz", NULL);
    return g_str_has_suffix(lower, extension) || g_str_has_suffix(lower, gzipped);
}

FILE *packing_open(struct output_file *file, const char *format, enum packing packing,
                   GError **error)
{
    if (packing_has_extension(file->path, ".gz"))
        packing = PACKING_GZIP;
    if (packing != PACKING_TEXT && isatty(fileno(file->stream))) {
        error_set_code(error, ERROR_USAGE, "%s is not text; redirect it, or name a file with -o",
                       format);
        return NULL;
    }
    return packing == PACKING_GZIP ? gzip_open_writer(file->stream) : file->stream;
}

void packing_close(struct output_file *file, FILE *stream)
{
    if (stream != file->stream)
        fclose(stream);
}
