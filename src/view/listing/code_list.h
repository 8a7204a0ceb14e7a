/* Choosing code by a pattern, and the list that `jitscope code` prints. */
#pragma once

#include "view/listing/print.h"

/* NULL matches all. */
struct code_choice {
    const char *pattern; /* a glob on the function's name, or an address inside the code */
    const char *tier;    /* or a kind */
};

bool code_list_matches(const struct profile *profile, uint32_t code, struct code_choice choice);

/* The ids of the generated code that matches, oldest first. None is an error, given a choice. */
GArray *code_list_select(const struct profile *profile, struct code_choice choice, GError **error);

/* The newest of `codes` that has bytes. They must all belong to one function. */
uint32_t code_list_choose(const struct profile *profile, const GArray *codes, GError **error);

/* Written an entry at a time, so that it can also be the log of a running program. */
struct code_list {
    struct listing_printer printer;
    struct listing_index *index;
    bool json;
    bool disassemble;
    bool is_log; /* what is freed or sampled is not known yet */
    size_t count;
};

void code_list_add(struct code_list *list, uint32_t code);
void code_list_finish(struct code_list *list);

/* Destroys its index and its finder of sources. */
void code_list_clear(struct code_list *list);
