#include "import/import.h"
#include "profile/recording/reader.h"

static enum import_confidence recognize(GBytes *content)
{
    return recording_recognize(content) ? IMPORT_CERTAIN : IMPORT_NO;
}

static bool read_recording(const struct import_input *input, struct profile *profile,
                           GError **error)
{
    return recording_read(input->content, input->is_mapped, input->path, profile, error);
}

const struct import_reader reader_recording = {"a recording", recognize, read_recording};
