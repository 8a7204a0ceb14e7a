/* How every command's JSON spells an address, and what is not known. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

json_t *json_address(uint64_t address);

/* These give null for NULL, "" and 0. */
json_t *json_text_or_null(const char *text);
json_t *json_number_or_null(uint64_t number);
json_t *json_seconds_or_null(uint64_t nanoseconds);

/*
 * Writes one element of an array and releases it. All of a JVM's code would take gigabytes as one
 * tree of values, so long documents are written an element at a time.
 */
void json_write_element(FILE *stream, json_t *element, bool is_first);

/* These go around the elements, for an object that ends with the array `key`. It takes `head`. */
void json_write_start(FILE *stream, json_t *head, const char *key);
void json_write_end(FILE *stream);
