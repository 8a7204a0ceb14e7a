/* The fields of a protocol buffer, one after another. */
#pragma once

#include <glib.h>

#include "base/binary/cursor.h"

struct protobuf_field {
    uint64_t tag;
    bool is_counted;
    uint64_t number;     /* unless it is counted */
    struct cursor bytes; /* if it is */
};

/* False at the end, or if the message is damaged, which fails the cursor. */
bool protobuf_next(struct cursor *message, struct protobuf_field *field);

/* Sets `numbers[TAG]` for each tag below `count`, and zeroes those that the message lacks. */
void protobuf_read_numbers(struct cursor message, uint64_t *numbers, size_t count);

/* Appends the numbers of a repeated field, packed or not, to an array of uint64_t. */
void protobuf_append_numbers(struct protobuf_field field, GArray *numbers);
