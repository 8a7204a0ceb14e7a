/* V8's .cpuprofile, as `node --cpu-prof` and Chrome's DevTools write it: a tree and its samples. */
#include <jansson.h>
#include <math.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/span.h"
#include "import/import.h"
#include "import/named_frames.h"
#include "profile/samples/array_store.h"

enum {
    RECOGNIZED_BYTES = 512
};

#define LONGEST_TIME 1e15 /* microseconds */

struct reader {
    struct named_frames frames;
    GHashTable *nodes, *stacks; /* by the node's id */
};

static void reader_clear(struct reader *reader)
{
    named_frames_clear(&reader->frames);
    g_hash_table_unref(reader->nodes);
    g_hash_table_unref(reader->stacks);
}

static enum import_confidence recognize(GBytes *content)
{
    struct span text = span_trim(span_of_text(content));
    size_t length = MIN(text.length, RECOGNIZED_BYTES);
    return length && *text.start == '{' && memmem(text.start, text.length, "\"nodes\"", 7) &&
                   memmem(text.start, text.length, "\"callFrame\"", 11) &&
                   !memmem(text.start, length, "\"traceEvents\"", 13)
               ? IMPORT_LIKELY
               : IMPORT_NO;
}

static void *key_of(const json_t *id)
{
    return GSIZE_TO_POINTER(json_integer_value(id));
}

static const char *text_of(struct profile *profile, const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key)) ?: "";
    g_autofree char *path =
        g_str_has_prefix(text, "file://") ? g_filename_from_uri(text, NULL, NULL) : NULL;
    return profile_string(profile, path ?: text, strlen(path ?: text));
}

static uint32_t push_node(struct reader *reader, uint32_t caller, const json_t *node)
{
    struct profile *profile = reader->frames.profile;
    const json_t *place = json_object_get(node, "callFrame");
    json_int_t line = json_integer_value(json_object_get(place, "lineNumber"));
    struct named_frame frame = {text_of(profile, place, "functionName"),
                                .file = text_of(profile, place, "url")};
    frame.is_script = *frame.file;
    frame.kind = frame.is_script ? CODE_JIT : CODE_STUB;
    frame.first_line = frame.is_script ? CLAMP(line, -1, INT32_MAX) + 1 : 0;
    if (!*frame.name)
        frame.name = profile_string(profile, "(anonymous)", strlen("(anonymous)"));
    return profile_intern_stack(profile, caller, named_frames_add(&reader->frames, frame, 0));
}

/* The first node is the root. A node that two name as their child keeps the first. */
static void read_tree(struct reader *reader, const json_t *nodes)
{
    for (size_t i = 1; i < json_array_size(nodes); i++)
        g_hash_table_insert(reader->nodes, key_of(json_object_get(json_array_get(nodes, i), "id")),
                            json_array_get(nodes, i));
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, json_array_get(nodes, 0));
    for (size_t next = 0; next < pending->len; next++) {
        const json_t *parent = pending->pdata[next],
                     *children = json_object_get(parent, "children");
        uint32_t caller = next ? GPOINTER_TO_UINT(g_hash_table_lookup(
                                     reader->stacks, key_of(json_object_get(parent, "id"))))
                               : 0;
        for (size_t i = 0; i < json_array_size(children); i++) {
            void *key = key_of(json_array_get(children, i)), *node;
            if (!g_hash_table_steal_extended(reader->nodes, key, NULL, &node))
                continue;
            g_hash_table_insert(reader->stacks, key,
                                GUINT_TO_POINTER(push_node(reader, caller, node)));
            g_ptr_array_add(pending, node);
        }
    }
}

static void read_samples(const struct reader *reader, const json_t *root)
{
    struct profile *profile = reader->frames.profile;
    const json_t *ids = json_object_get(root, "samples"),
                 *deltas = json_object_get(root, "timeDeltas");
    struct sample_store *store = array_store_create(0);
    samples_add_store(profile->samples, store);
    double time = 0;
    for (size_t i = 0; i < json_array_size(ids); i++) {
        time = CLAMP(time + json_number_value(json_array_get(deltas, i)), 0, LONGEST_TIME);
        uint32_t stack =
            GPOINTER_TO_UINT(g_hash_table_lookup(reader->stacks, key_of(json_array_get(ids, i))));
        array_store_add(store, &(struct profile_sample){time * MICROSECOND,
                                                        .stack = stack ?: PROFILE_TRUNCATED_STACK,
                                                        .weight = 1});
    }
    array_store_sort_by_time(store);
    profile->totals.duration = time * MICROSECOND;
    profile->info.has_times = time > 0;
    profile->info.requested_hz = time > 0 ? MIN(round(json_array_size(ids) * 1e6 / time), 1e6) : 0;
}

static bool read_cpuprofile(const struct import_input *input, struct profile *profile,
                            GError **error)
{
    struct span text = span_of_text(input->content);
    json_error_t fault;
    json_auto_t *root = json_loadb(text.start, text.length, JSON_ALLOW_NUL, &fault);
    if (!root)
        return error_set(error, "it is cut short or damaged at line %d, column %d: %s", fault.line,
                         fault.column, fault.text);
    const json_t *nodes = json_object_get(root, "nodes");
    if (json_array_size(nodes) == 0 || !json_is_array(json_object_get(root, "samples")))
        return error_set(error, "it lacks the lists 'nodes' and 'samples' of a .cpuprofile");
    profile->info.engine = "cpuprofile";
    AUTO_CLEAR(reader) reader = {
        {.profile = profile}, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    read_tree(&reader, nodes);
    read_samples(&reader, root);
    return true;
}

const struct import_reader reader_cpuprofile = {"a .cpuprofile", recognize, read_cpuprofile};
