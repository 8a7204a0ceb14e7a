/*
 * Appends to a recording. Rows are those of profile/profile.h, with any bytes in their strings, or
 * NULL. Each table counts its ids from 1; stacks count from 2, after PROFILE_TRUNCATED_STACK.
 * Nothing reaches the stream until a flush.
 */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

struct recording_writer *recording_writer_create(FILE *stream, const struct profile_info *info);
void recording_writer_destroy(struct recording_writer *writer);

/* These return the row's id. Equal functions and sources mostly get the same one. */
uint32_t recording_add_module(struct recording_writer *writer, struct profile_module module);
uint32_t recording_add_function(struct recording_writer *writer, struct profile_function function);
uint32_t recording_add_source(struct recording_writer *writer, struct profile_source source);
/* Without its details. */
uint32_t recording_add_code(struct recording_writer *writer, const struct profile_code *code);
uint32_t recording_add_location(struct recording_writer *writer, struct profile_location location);
uint32_t recording_add_stack(struct recording_writer *writer, uint32_t caller, uint32_t location);

/* Stores those of `bytes`, `positions`, `notes` and `references` that are set. */
void recording_add_details(struct recording_writer *writer, uint32_t code,
                           const struct profile_code *details);
/* Gives an earlier location in native code another code, offset and source. */
void recording_rename_location(struct recording_writer *writer, uint32_t id,
                               struct profile_location location);
void recording_add_unload(struct recording_writer *writer, uint32_t code, uint64_t time);
void recording_add_source_file(struct recording_writer *writer, const char *path,
                               struct profile_source_file file);
/* `id` is the next one, or an earlier one to rename. */
void recording_set_thread(struct recording_writer *writer, uint32_t id,
                          struct profile_thread thread);
/* Before any sample. */
void recording_add_event(struct recording_writer *writer, const struct profile_event *event);
/* Before its samples. Streams count from 1. */
void recording_add_stream(struct recording_writer *writer, struct profile_stream stream);

/* Returns its id, which equal labels mostly share. */
uint32_t recording_add_label(struct recording_writer *writer, struct profile_label label);

/* Its `counts` may be NULL if they are all 0. */
void recording_add_sample(struct recording_writer *writer, const struct profile_sample *sample);

void recording_add_marker(struct recording_writer *writer, const struct profile_marker *marker);

/* Whose program has named source files. */
void recording_add_user(struct recording_writer *writer, uid_t user);
void recording_add_warning(struct recording_writer *writer, const char *warning);

/* Whether so much is waiting that it should be flushed now. */
bool recording_is_full(const struct recording_writer *writer);

/* Writes one chunk. `is_last` marks the recording as whole. Sets errno on failure. */
bool recording_flush(struct recording_writer *writer, const struct profile_totals *totals,
                     bool is_last);

DEFINE_AUTO(recording_writer, recording_writer_destroy)
