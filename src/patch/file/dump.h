/* One function as a file to edit. */
#pragma once

#include "runtime/pins.h"
#include "view/listing/listing.h"

struct dump_request {
    struct listing_index *index;
    uint32_t code; /* it must have its bytes */
    /* Both NULL for a recording, which knows only some of the pins. */
    const struct pins *pins;
    const struct target *target;
};

/* The text has been checked: it assembles to the function's bytes. */
char *dump_text(const struct dump_request *request, GError **error);
