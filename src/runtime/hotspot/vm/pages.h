/* Reads tables that hold still. Their thousands of small pieces lie on a few dozen pages. */
#pragma once

#include "base/auto.h"
#include "target/target.h"

struct hotspot_pages *hotspot_pages_create(const struct target *target);
void hotspot_pages_destroy(struct hotspot_pages *pages);

/* An aligned number, or 0. */
uint64_t hotspot_pages_number(struct hotspot_pages *pages, uint64_t address, size_t size);

/* A copy of the short string at the address, or NULL. */
char *hotspot_pages_string(struct hotspot_pages *pages, uint64_t address);

/* The same for the string that the word at `slot` points at. */
static inline char *hotspot_pages_follow(struct hotspot_pages *pages, uint64_t slot)
{
    return hotspot_pages_string(pages, hotspot_pages_number(pages, slot, sizeof slot));
}

DEFINE_AUTO(hotspot_pages, hotspot_pages_destroy)
