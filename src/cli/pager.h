/* Long output for people: through a pager and in colour on a terminal, plain anywhere else. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct pager_options {
    gboolean no_pager;
    char *colour; /* "auto", "always", "never" or NULL */
};

#define PAGER_OPTION_ENTRIES(options) \
    {"color", \
     0, \
     0, \
     G_OPTION_ARG_FILENAME, \
     &(options).colour, \
     "auto (on a terminal, unless NO_COLOR is set), always or never", \
     "WHEN"}, \
    { \
        "no-pager", 0, 0, G_OPTION_ARG_NONE, &(options).no_pager, "Do not start $PAGER", NULL \
    }

void pager_options_clear(struct pager_options *options);
bool pager_options_check(const struct pager_options *options, GError **error);

/* Whether the stream is a terminal that knows escape sequences. */
bool pager_is_capable_terminal(FILE *stream);

/* Whether what is written to this stream should be coloured. */
bool pager_wants_colour(const struct pager_options *options, FILE *stream);

/* The pager's input, or standard output. */
FILE *pager_open(const struct pager_options *options);
/* Waits for the user to leave the pager, if there is one. */
void pager_close(FILE *stream);
