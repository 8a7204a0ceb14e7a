/* Sums of weights, in the unit of the stream that is shown. The texts live as those of figure.h. */
#pragma once

#include "profile/profile.h"

/* For a column: "1.25 s", "312 MB", or for samples with no rate "1,200". */
#define AMOUNT_CELL(profile, weight) amount_cell((char[64]){0}, profile, weight)
const char *amount_cell(char buffer[static 64], const struct profile *profile, uint64_t weight);
const char *amount_heading(const struct profile *profile);

/* For a sentence: "1,200 samples", or in another stream "312 MB" or "1,200 objects". */
#define AMOUNT_PHRASE(profile, weight) amount_phrase((char[64]){0}, profile, weight)
const char *amount_phrase(char buffer[static 64], const struct profile *profile, uint64_t weight);

#define AMOUNT_OF_STREAM(stream, weight) amount_of_stream((char[64]){0}, stream, weight)
const char *amount_of_stream(char buffer[static 64], const struct profile_stream *stream,
                             uint64_t weight);

/* What follows that for a whole stream: "allocated", "of waiting for locks". */
const char *amount_verb(const struct profile_stream *stream);
