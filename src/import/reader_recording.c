#include "import/import.h"
#include "profile/recording/reader.h"

static enum import_confidence recognize(GBytes *content)
{
    return recording_recognize(content) ? IMPORT_CERTAIN : IMPORT_NO;
}

const struct import_reader reader_recording = {"a recording", recognize, recording_read};
