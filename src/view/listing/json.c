#include "view/listing/json.h"

#include <string.h>

#include "base/text.h"
#include "view/counts.h"
#include "view/json_values.h"

static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value);
}

json_t *listing_json_code(const struct listing_index *index, uint32_t code)
{
    const struct profile *profile = listing_index_profile(index);
    const struct profile_code *row = profile_code(profile, code);
    const struct profile_function *function = profile_function(profile, row->function);
    json_t *object = json_object();
    set(object, "name", json_string(function->name));
    set(object, "label", json_string(function->label));
    set(object, "tier", json_string(row->tier));
    set(object, "kind", json_string(code_kind_name(row->kind)));
    set(object, "version", json_number_or_null(listing_index_version(index, code).number));
    set(object, "address", json_address(row->address));
    set(object, "size", json_integer(MIN(row->size, INT64_MAX)));
    set(object, "pid", json_number_or_null(row->pid));
    set(object, "module", json_text_or_null(profile_module(profile, row->module)->path));
    set(object, "file", json_text_or_null(function->file));
    set(object, "line", json_number_or_null(function->line));
    set(object, "made", json_seconds_or_null(row->load_time));
    const struct profile_marker *end = listing_index_invalidation(index, code);
    set(object, "compile_id", json_number_or_null(row->compile_id));
    set(object, "invalidated", json_seconds_or_null(end ? end->time : 0));
    set(object, "invalidated_by", json_text_or_null(end ? listing_invalidation_reason(end) : ""));
    set(object, "freed", json_seconds_or_null(row->unload_time));
    set(object, "has_bytes", json_boolean(row->bytes && g_bytes_get_size(row->bytes)));
    set(object, "samples", json_integer(listing_index_samples(index, code)));
    return object;
}

static json_t *bytes_json(const struct listing *listing, const struct listing_line *line)
{
    char text[2 * 16];
    size_t size = MIN(line->size, sizeof text / 2);
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = listing_bytes(listing, line)[i];
        text[2 * i] = "0123456789abcdef"[byte >> 4];
        text[2 * i + 1] = "0123456789abcdef"[byte & 15];
    }
    return json_stringn_nocheck(size ? text : "", 2 * size);
}

static json_t *inline_chain_json(const struct profile *profile, uint32_t id)
{
    json_t *chain = json_array();
    for (; id; id = profile_source(profile, id)->caller) {
        const struct profile_source *source = profile_source(profile, id);
        const struct profile_function *function = profile_function(profile, source->function);
        json_array_append_new(chain,
                              json_pack("{s:s, s:s, s:o, s:o}", "name", function->name, "label",
                                        function->label, "file", json_text_or_null(source->file),
                                        "line", json_number_or_null(source->line)));
    }
    return chain;
}

static json_t *address_json(const struct listing *listing, uint32_t index)
{
    return json_address(profile_code(listing->profile, listing->code)->address +
                        listing_line(listing, index)->offset);
}

static json_t *line_json(const struct listing *listing, uint32_t index)
{
    const struct listing_line *line = listing_line(listing, index);
    const struct profile_source *source = profile_source(listing->profile, line->source);
    json_t *object = json_object();
    set(object, "address", address_json(listing, index));
    set(object, "bytes", bytes_json(listing, line));
    set(object, "text", json_string(line->text));
    set(object, "samples", json_integer(line->samples));
    set(object, "file", json_text_or_null(source->file));
    set(object, "line", json_number_or_null(source->line));
    if (source->caller)
        set(object, "inlined", inline_chain_json(listing->profile, line->source));
    if (line->call_samples)
        set(object, "call_samples", json_integer(line->call_samples));
    if (line->kernel_samples)
        set(object, "kernel_samples", json_integer(line->kernel_samples));
    if (line->counts)
        set(object, "counts", counts_json(listing->profile, line->counts));
    if (line->kind == LISTING_DATA)
        set(object, "data", json_true());
    if (line->starts_block)
        set(object, "starts_block", json_true());
    if (*line->label)
        set(object, "label", json_string(line->label));
    if (*line->heading)
        set(object, "heading", json_string(line->heading));
    if (*line->comment)
        set(object, "comment", json_string(line->comment));
    if (line->target != LISTING_NONE)
        set(object, "target", address_json(listing, line->target));
    if (line->loop_header != LISTING_NONE) {
        set(object, "loop", address_json(listing, line->loop_header));
        set(object, "loop_depth", json_integer(line->loop_depth));
    }
    return object;
}

static json_t *source_json(const struct source_text *text)
{
    g_autofree char *path = text->path ? text_printable(text->path, strlen(text->path)) : NULL;
    return json_pack("{s:s, s:s, s:s?}", "file", text->file, "state",
                     source_state_name(text->state), "path", path);
}

void listing_json_add_lines(json_t *object, const struct listing *listing,
                            struct source_finder *sources)
{
    json_t *lines = json_array(), *files = json_array();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < listing->lines->len; i++) {
        json_array_append_new(lines, line_json(listing, i));
        const char *file = profile_source(listing->profile, listing_line(listing, i)->source)->file;
        if (*file && g_hash_table_add(seen, (char *)file))
            json_array_append_new(files, source_json(source_finder_get(sources, file)));
    }
    if (listing->profile->events->len)
        set(object, "counts", counts_json(listing->profile, listing->counts));
    set(object, "missing", json_text_or_null(listing->missing));
    set(object, "sources", files);
    set(object, "instructions", lines);
}
