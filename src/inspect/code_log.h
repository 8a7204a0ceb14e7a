/* Gathers the code that running programs generate into a profile without samples. */
#pragma once

#include "profile/profile.h"
#include "runtime/host.h"
#include "view/listing/code_list.h"

struct code_log {
    struct profile *profile;   /* its codes and warnings grow */
    struct code_choice choice; /* code that does not match gets a name and a place, and no more */
    bool with_sources;         /* also lines, notes and references: what a listing needs */
    uint64_t start_time;       /* what the times of code count from */

    struct id_table namesakes; /* by a name: the first function that had it */
    struct id_table code_ids;  /* by the address of a struct code, while that is loaded */
};

void code_log_clear(struct code_log *log);

/* Code, and where it was loaded. */
struct code_arrival {
    struct code *code;
    pid_t pid;
    struct shared_ranges *mappings;
    struct memory live; /* unless the code is complete */
};

/* Returns its id in the profile. It names things, so it is for one thread only. */
uint32_t code_log_add(struct code_log *log, const struct code_arrival *arrival);

/* Names what the code refers to. Adding does so; call it again if the bytes have changed. */
void code_log_name_references(struct profile *profile, struct profile_code *row,
                              const struct code_arrival *arrival);

/* Adds what a process holds now, and what it announced earlier. It changes nothing there. */
bool code_log_snapshot(struct code_log *log, pid_t pid, struct runtime_options options,
                       GError **error);
