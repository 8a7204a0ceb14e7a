/* What `jitscope annotate` shows: whole functions, or the hottest regions of a run. */
#pragma once

#include "view/listing/print.h"

struct annotate_options {
    const char *pattern; /* NULL: every function */
    const char *tier;    /* NULL: every tier */
    size_t region_limit; /* 0: whole functions */
};

struct annotation {
    const struct profile *profile;
    struct listing_index *index;
    GArray *codes;       /* ids, the hottest first */
    GArray *hosts;       /* of struct annotation_host, the hottest first */
    GArray *regions;     /* of struct listing_region, the hottest first; NULL if not asked for */
    GPtrArray *listings; /* those that the regions point to */
};

/* Code into which a function that matches was inlined, and the samples taken in those copies. */
struct annotation_host {
    uint32_t code;
    uint64_t samples;
};

/* A function that ran only inlined is shown by its hosts. Finding nothing is an error. */
struct annotation *annotation_create(const struct profile *profile,
                                     const struct annotate_options *options, GError **error);
void annotation_destroy(struct annotation *annotation);

void annotation_print(const struct annotation *annotation, const struct listing_printer *printer);
void annotation_print_json(const struct annotation *annotation,
                           const struct listing_printer *printer);

DEFINE_AUTO(annotation, annotation_destroy)
