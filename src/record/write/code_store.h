/* Puts code, with its names, lines and bytes, into a recording. For the naming thread. */
#pragma once

#include "profile/recording/writer.h"
#include "record/write/write_batch.h"

/*
 * `start_time` is when the recording began, and `directory`, which may be NULL, where. The files of
 * a series each have a store, with a number of its own.
 */
struct code_store *code_store_create(struct recording_writer *writer, uint64_t start_time,
                                     const char *directory, uint32_t file_number);
void code_store_destroy(struct code_store *store);

/* From now on source files are read only if this user too may. Returns who stands for all so far.
 */
uid_t code_store_add_user(struct code_store *store, uid_t user);

/* These take an item of the type that they name. A load with `mappings` keeps its details too. */
void code_store_load(struct code_store *store, const struct item *item);
void code_store_resident(struct code_store *store, const struct item *item);
void code_store_unload(struct code_store *store, const struct item *item);
/* The id of an item's generated code, which it stores if need be. */
uint32_t code_store_id(struct code_store *store, const struct item *item);

/* Returns the code that the site is in. `id` is that of its location, to rename; or 0, and is set.
 */
const struct code *code_store_site(struct code_store *store, const struct item *item, uint32_t *id);

/* NULL, or a warning about debug information that could not be read. */
char *code_store_complaint(const struct code_store *store);

/* The id of the source at an offset of the item's code, which must be complete; or 0. */
uint32_t code_store_source(struct code_store *store, const struct item *item, uint32_t offset);
