/*
 * Counts what the stacks of a recording lack while it is written, so that `record` can give the
 * figures of `info` without reading the file back. For the naming thread.
 */
#pragma once

#include "profile/quality.h"
#include "record/write/write_batch.h"

struct quality_meter *quality_meter_create(void);
void quality_meter_destroy(struct quality_meter *meter);

/* These take each site and each stack in the order of their ids. `code` is the site's function. */
void quality_meter_add_site(struct quality_meter *meter, const struct item *site,
                            const struct code *code);
void quality_meter_add_stack(struct quality_meter *meter, uint32_t caller, uint32_t site);

void quality_meter_rename_site(struct quality_meter *meter, uint32_t id, const struct item *site,
                               const struct code *code);

/* Code that was announced after its samples. */
void quality_meter_add_late_code(struct quality_meter *meter, pid_t pid, const struct code *code);

void quality_meter_add_sample(struct quality_meter *meter, uint32_t stack, uint64_t weight);

/* Ids start again after it. Returns the counts of all samples so far. */
struct quality_counts quality_meter_restart(struct quality_meter *meter);
