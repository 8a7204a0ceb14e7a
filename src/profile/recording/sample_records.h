/* Decodes the records that hold samples: once to check them, and then in each pass. */
#pragma once

#include "base/binary/cursor.h"
#include "profile/recording/format.h"
#include "profile/samples/samples.h"

/* Arrays of uint32_t, from the file's ids to the profile's. */
struct sample_tables {
    GArray *threads, *stacks;
    GArray *streams, *labels;
    size_t event_count;
};

enum {
    SAMPLE_COLUMNS = 6
};

/* Set `tables`, and zero the rest. */
struct sample_decoder {
    struct sample_tables tables;
    struct cursor columns[SAMPLE_COLUMNS];
    uint64_t left; /* in this record */
    uint16_t stream;
    uint64_t times[PROFILE_MAX_STREAMS]; /* of each stream's last sample */
    bool has_failed;
};

static inline bool record_holds_samples(uint64_t type)
{
    return type == RECORD_SAMPLES || type == RECORD_STREAM_SAMPLES;
}

/* The payload must outlive the decoding. */
void sample_decoder_begin(struct sample_decoder *decoder, enum recording_record type,
                          struct cursor payload);

/* As a store's read(). It returns 0 at the record's end, and stops before a bad sample. */
size_t sample_decoder_read(struct sample_decoder *decoder, struct profile_sample *samples,
                           size_t room);

/* A store of the first `count` samples in the chunks at these offsets. It keeps references. */
struct sample_store *sample_records_store(GBytes *content, bool is_mapped, GArray *chunk_offsets,
                                          struct sample_tables tables, uint64_t count);
