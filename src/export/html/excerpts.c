#include "export/html/excerpts.h"

#include <string.h>

#include "base/containers/search.h"

enum {
    CONTEXT = 3,
    BLIND_LINES = 30, /* from the start of a function whose code has no lines */
    WIDEST_GAP = 24,  /* between lines that are used; it is shown, so that a function stays whole */
};

struct place {
    uint32_t rank; /* of its file in the listing */
    const char *file;
    uint32_t line;
};

void html_excerpts_clear(struct html_excerpts *excerpts)
{
    id_table_clear(&excerpts->file_numbers);
    id_table_clear(&excerpts->source_numbers);
}

void html_excerpts_start_block(struct html_excerpts *excerpts, struct html_block *block)
{
    id_table_clear(&excerpts->source_numbers);
    excerpts->sources = html_block_array(block, "sources");
}

/* The profile's strings are interned, so their addresses stand for them. */
static json_int_t file_index(struct html_excerpts *excerpts, const char *file)
{
    uint32_t *number = id_table_slot(&excerpts->file_numbers, (uintptr_t)file, 0);
    if (!*number) {
        const char *state =
            excerpts->finder ? source_state_name(source_finder_get(excerpts->finder, file)->state)
                             : "withheld";
        json_array_append_new(excerpts->files,
                              json_pack("{ss ss s{}}", "name", file, "state", state, "lines"));
        *number = json_array_size(excerpts->files);
    }
    return *number - 1;
}

uint32_t html_excerpts_source(struct html_excerpts *excerpts, uint32_t source)
{
    const struct profile *profile = excerpts->profile;
    /* A chain is numbered from the inside, so a caller that is new comes right after its callee. */
    for (uint32_t id = source; id && !id_table_get(&excerpts->source_numbers, id, 0);) {
        const struct profile_source *row = profile_source(profile, id);
        json_int_t number = json_array_size(excerpts->sources) + 1;
        json_int_t caller = id_table_get(&excerpts->source_numbers, row->caller, 0);
        json_array_append_new(excerpts->sources,
                              json_pack("[sIII]", profile_brief_label(profile, row->function),
                                        file_index(excerpts, row->file), (json_int_t)row->line,
                                        caller || !row->caller ? caller : number + 1));
        *id_table_slot(&excerpts->source_numbers, id, 0) = number;
        id = row->caller;
    }
    return id_table_get(&excerpts->source_numbers, source, 0);
}

static void add_place(GArray *places, struct id_table *ranks, const char *file, uint32_t line)
{
    if (!*file || !line)
        return;
    uint32_t *rank = id_table_slot(ranks, (uintptr_t)file, 0);
    *rank = *rank ? *rank : places->len + 1;
    g_array_append_val(places, ((struct place){*rank, file, line}));
}

static int compare_places(const void *a, const void *b)
{
    const struct place *left = a, *right = b;
    return COMPARE(left->rank, right->rank) ?: COMPARE(left->line, right->line);
}

static GArray *find_places(const struct listing *listing)
{
    const struct profile *profile = listing->profile;
    GArray *places = g_array_new(false, false, sizeof(struct place));
    AUTO_CLEAR(id_table) ranks = {0};
    AUTO_CLEAR(id_table) seen = {0};
    const struct profile_function *function =
        profile_function(profile, profile_code(profile, listing->code)->function);
    add_place(places, &ranks, function->file, function->line);
    for (uint32_t i = 0; i < listing->lines->len; i++) {
        uint32_t id = listing_line(listing, i)->source;
        for (; id && !(*id_table_slot(&seen, id, 0))++; id = profile_source(profile, id)->caller)
            add_place(places, &ranks, profile_source(profile, id)->file,
                      profile_source(profile, id)->line);
    }
    g_array_sort(places, compare_places);
    return places;
}

static void add_text(struct html_excerpts *excerpts, const char *name, uint32_t first,
                     uint32_t last)
{
    const struct source_text *text = source_finder_get(excerpts->finder, name);
    json_t *file = json_array_get(excerpts->files, file_index(excerpts, name));
    json_t *lines = json_object_get(file, "lines");
    for (uint32_t number = first; number <= MIN(last, text->line_count); number++) {
        char key[16];
        g_snprintf(key, sizeof key, "%u", number);
        if (json_object_get(lines, key))
            continue;
        if (!excerpts->text_left) {
            json_object_set_new(file, "cut", json_true());
            return;
        }
        g_autofree char *line = source_text_line(text, number);
        excerpts->text_left -= MIN(excerpts->text_left, strlen(key) + strlen(line));
        json_object_set_new(lines, key, json_string(line));
    }
}

json_t *html_excerpts_add(struct html_excerpts *excerpts, const struct listing *listing)
{
    g_autoptr(GArray) found = find_places(listing);
    const struct place *places = (const struct place *)found->data;
    json_t *ranges = json_array();
    for (size_t i = 0; i < found->len; i++) {
        const char *file = places[i].file;
        const struct source_text *text =
            excerpts->finder ? source_finder_get(excerpts->finder, file) : NULL;
        /* Without text, only the lines that are used are worth a row. */
        bool has_text = text && places[i].line <= text->line_count;
        uint32_t first = places[i].line;
        while (i + 1 < found->len && places[i + 1].file == file &&
               places[i + 1].line - places[i].line <= (has_text ? WIDEST_GAP : 1))
            i++;
        uint32_t last = places[i].line;
        if (has_text) {
            first -= MIN(first - 1, CONTEXT);
            last =
                MAX(last, MIN(last + (found->len == 1 ? BLIND_LINES : CONTEXT), text->line_count));
            add_text(excerpts, file, first, last);
        }
        json_array_append_new(ranges, json_pack("[III]", file_index(excerpts, file),
                                                (json_int_t)first, (json_int_t)last));
    }
    return ranges;
}
