#include "view/listing/edited_listing.h"

/* As runtime/edits ends the tiers of its code. */
#define BODY_MARK ", edited"
#define DETOUR_MARK ", detour"

uint32_t *edited_listing_find_bodies(const struct profile *profile)
{
    uint32_t *bodies = g_new0(uint32_t, profile->codes->len);
    AUTO_CLEAR(row_table) last_edited = {0};
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        const struct profile_code *code = profile_code(profile, id);
        bodies[id] = id;
        /* A body is announced just before its detours. */
        if (g_str_has_suffix(code->tier, BODY_MARK))
            *row_table_slot(&last_edited, code->function, code->pid) = id;
        else if (g_str_has_suffix(code->tier, DETOUR_MARK))
            bodies[id] = row_table_get(&last_edited, code->function, code->pid) ?: id;
    }
    return bodies;
}

/* The line of the detours that this one jumps to, or LISTING_NONE. */
static uint32_t entry_of(const struct listing *detours, const struct listing_line *line)
{
    const struct profile_code *code = profile_code(detours->profile, detours->code);
    uint64_t offset = line->target_address - code->address;
    return line->target_address && offset < code->size
               ? listing_line_of(detours, &(struct profile_location){.offset = offset})
               : LISTING_NONE;
}

static void interleave(struct edited_listing *listing)
{
    const struct listing *body = listing->body, *detours = listing->detours;
    size_t count = detours ? detours->lines->len : 0;
    g_autofree bool *is_entry = g_new0(bool, count), *is_added = g_new0(bool, count);
    for (uint32_t i = 0; count && i < body->lines->len; i++)
        if (entry_of(detours, listing_line(body, i)) < count)
            is_entry[entry_of(detours, listing_line(body, i))] = true;
    for (uint32_t i = 0; i < body->lines->len; i++) {
        g_ptr_array_add(listing->lines, listing_line(body, i));
        uint32_t entry = count ? entry_of(detours, listing_line(body, i)) : LISTING_NONE;
        for (size_t j = entry; j < count && !is_added[j] && (j == entry || !is_entry[j]); j++) {
            g_ptr_array_add(listing->lines, listing_line(detours, j));
            is_added[j] = true;
        }
    }
    for (size_t j = 0; j < count; j++)
        if (!is_added[j])
            g_ptr_array_add(listing->lines, listing_line(detours, j));
}

struct edited_listing *edited_listing_create(struct listing_index *index, uint32_t body,
                                             uint32_t detours)
{
    struct edited_listing *listing = g_new(struct edited_listing, 1);
    *listing =
        (struct edited_listing){listing_create(index, body),
                                detours ? listing_create(index, detours) : NULL, g_ptr_array_new()};
    interleave(listing);
    return listing;
}

void edited_listing_destroy(struct edited_listing *listing)
{
    listing_destroy(listing->body);
    listing_destroy(listing->detours);
    g_ptr_array_unref(listing->lines);
    g_free(listing);
}

const struct listing_line *edited_listing_line_of(const struct edited_listing *listing,
                                                  const struct profile_location *location)
{
    const struct listing *part =
        location->code == listing->body->code ? listing->body : listing->detours;
    uint32_t index =
        part && part->code == location->code ? listing_line_of(part, location) : LISTING_NONE;
    return index == LISTING_NONE ? NULL : listing_line(part, index);
}
