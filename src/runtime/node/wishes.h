/* What the user asked of Node, as far as it bears on the flags that we would add. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "runtime/node/program.h"

/* What we put in NODE_OPTIONS. The underscores tell it from the same flags of the user's. */
#define NODE_OUR_OPTIONS "--perf_basic_prof_only_functions --interpreted_frames_native_stack"

enum node_wish {
    NODE_WANTS_MAP = 1 << 0,
    NODE_WANTS_ONLY_FUNCTIONS = 1 << 1,
    NODE_WANTS_DUMP = 1 << 2,
    NODE_WANTS_LOG = 1 << 3,
    NODE_SHUNS_PRELOAD = 1 << 4, /* it would refuse ours, not run it, or hand our flags on */
    NODE_SHUNS_FLAGS = 1 << 5,   /* a snapshot fits only the V8 flags that it was made with */
};

/* A set of enum node_wish. `arguments` starts with the program's name. Either may be NULL. */
unsigned node_wishes(char **arguments, char **environment);

/* Whether a Node with our pid and rights could make its map. V8 aborts if it cannot. */
bool node_can_make_map(void);

/* Whether that Node, started here with our options, would neither abort nor print V8's log. */
bool node_our_options_are_safe(enum node_program program);

/* These take an environment and return it, changed. */
char **node_add_our_options(char **environment);
char **node_remove_our_options(char **environment);
