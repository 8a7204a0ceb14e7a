/* Keeps a launched program away from the terminal while we draw on it. */
#pragma once

#include <stdbool.h>

struct diverted_output {
    int kept;     /* a file with all that it has written; 0 if nothing is diverted */
    int saved[3]; /* our own standard streams */
};

/* Between these two, a child gets no input, and the file as its output. */
void diverted_output_begin(struct diverted_output *output);
void diverted_output_end(struct diverted_output *output);

/* Copies what the program has written to our standard output. */
void diverted_output_clear(struct diverted_output *output);
