/* How every command's JSON spells an address, and what is not known. */
#pragma once

#include <jansson.h>
#include <stdint.h>

json_t *json_address(uint64_t address);

/* These give null for NULL, "" and 0. */
json_t *json_text_or_null(const char *text);
json_t *json_number_or_null(uint64_t number);
json_t *json_seconds_or_null(uint64_t nanoseconds);
