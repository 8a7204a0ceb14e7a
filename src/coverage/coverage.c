#include "coverage/coverage.h"

#include "base/binary/bytes.h"
#include "base/binary/unpacking.h"
#include "base/containers/search.h"
#include "base/error.h"
#include "base/files/user.h"
#include "coverage/map.h"
#include "coverage/pieces.h"
#include "profile/identity/identity.h"

static void clear_module(void *row)
{
    struct coverage_module *module = row;
    g_clear_pointer(&module->functions, g_array_unref);
    g_bytes_unref(module->map);
    g_ptr_array_unref(module->runs);
}

struct coverage *coverage_create(void)
{
    struct coverage *coverage = g_new(struct coverage, 1);
    coverage->profile = profile_create();
    coverage->modules = g_array_new(false, false, sizeof(struct coverage_module));
    g_array_set_clear_func(coverage->modules, clear_module);
    return coverage;
}

void coverage_destroy(struct coverage *coverage)
{
    g_array_unref(coverage->modules);
    profile_destroy(coverage->profile);
    g_free(coverage);
}

bool coverage_recognize(const void *bytes, size_t size)
{
    struct cursor cursor = cursor_over(bytes, size);
    return cursor_u64(&cursor) == COVERAGE_MAGIC;
}

static struct coverage_module *find_module(const struct coverage *coverage, uint64_t map)
{
    FOR_EACH_IN (coverage->modules, struct coverage_module, module)
        if (module->identity.map == map)
            return module;
    return NULL;
}

/* Takes the body. */
static void add_record(struct coverage *coverage, const struct coverage_record *record,
                       GBytes *body)
{
    struct coverage_module *module = find_module(coverage, record->identity.map);
    if (record->kind == COVERAGE_USER) {
        struct cursor user = cursor_of(body);
        coverage->profile->info.user = user_narrow(coverage->profile->info.user, cursor_u64(&user));
    }
    if (record->kind == COVERAGE_COUNTERS && module) {
        g_ptr_array_add(module->runs, body);
    } else if (record->kind == COVERAGE_MAP && !module) {
        struct coverage_module added = {
            .identity = record->identity,
            .map = body,
            .runs = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        };
        g_array_append_val(coverage->modules, added);
    } else {
        g_bytes_unref(body);
    }
}

bool coverage_add(struct coverage *coverage, GBytes *content, const char *path, GError **error)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(content, &size);
    if (!coverage_recognize(bytes, size))
        return error_set(error, "%s holds no coverage, so it cannot be merged with coverage", path);
    struct coverage_record record;
    for (uint64_t at = 0; at < size; at += coverage_record_length(&record)) {
        record = (struct coverage_record){0};
        memcpy(&record, bytes + at, MIN(size - at, sizeof record));
        if (record.magic == COVERAGE_MAGIC && record.version > COVERAGE_VERSION)
            return error_set(error, "%s is of version %u; it needs a newer jitscope", path,
                             record.version);
        bool is_sound = record.magic == COVERAGE_MAGIC && record.body_offset >= sizeof record &&
                        !((record.body_offset | record.body_size) >> 40);
        if (is_sound && record.kind == COVERAGE_UNFINISHED)
            continue;
        if (!is_sound || record.body_offset + record.body_size > size - at) {
            profile_warn(coverage->profile,
                         "%s is damaged or cut short at byte %" G_GUINT64_FORMAT
                         "; the results after that are missing",
                         path, at);
            break;
        }
        add_record(coverage, &record,
                   g_bytes_new_from_bytes(content, at + record.body_offset, record.body_size));
    }
    return true;
}

static bool check_sizes(const struct coverage *coverage, GError **error)
{
    uint64_t stored = 0, plain = 0;
    FOR_EACH_IN (coverage->modules, struct coverage_module, module) {
        stored += g_bytes_get_size(module->map);
        plain += coverage_map_size(module);
    }
    return unpacking_check(stored, plain, error) || error_prefix(error, "the coverage file");
}

static bool check_builds(const struct coverage *coverage, const struct coverage_module *module,
                         GError **error)
{
    for (const struct coverage_module *other = (const void *)coverage->modules->data;
         other < module; other++)
        if (other->path == module->path && other->build_id != module->build_id)
            return error_set(error,
                             "the results are of different builds of %s (build ids %.12s and "
                             "%.12s); report each alone",
                             module->path, other->build_id, module->build_id);
    return true;
}

bool coverage_solve(struct coverage *coverage, GError **error)
{
    /* A map without counters is not a module in which nothing ran. */
    for (size_t i = coverage->modules->len; i-- > 0;)
        if (g_array_index(coverage->modules, struct coverage_module, i).runs->len == 0)
            g_array_remove_index(coverage->modules, i);
    if (coverage->modules->len == 0)
        return error_set(error, "the coverage file holds no whole results; run the program again");
    if (!check_sizes(coverage, error))
        return false;
    FOR_EACH_IN (coverage->modules, struct coverage_module, module) {
        if (!coverage_map_read(module, coverage->profile))
            return error_set(error,
                             "the coverage file is damaged; run the program again with a new "
                             "one");
        if (!check_builds(coverage, module, error))
            return false;
        if (module->is_inexact)
            profile_warn(coverage->profile,
                         "some counts of %s are not exact: a thread was stopped inside a function, "
                         "or threads had to share counters",
                         module->path);
    }
    identity_settle(coverage->profile);
    FOR_EACH_IN (coverage->modules, struct coverage_module, module)
        coverage_pieces_link(coverage, module);
    return true;
}

static void write_record(FILE *stream, enum coverage_record_kind kind,
                         struct coverage_identity identity, GBytes *body)
{
    struct coverage_record record = {COVERAGE_MAGIC, COVERAGE_VERSION,       kind,
                                     sizeof record,  g_bytes_get_size(body), identity};
    fwrite(&record, sizeof record, 1, stream);
    fwrite(g_bytes_get_data(body, NULL), 1, record.body_size, stream);
    fwrite((char[COVERAGE_ALIGNMENT]){0}, 1, -record.body_size % COVERAGE_ALIGNMENT, stream);
}

void coverage_write_module(FILE *stream, struct coverage_identity identity, GBytes *map,
                           GBytes *counters)
{
    write_record(stream, COVERAGE_MAP, identity, map);
    write_record(stream, COVERAGE_COUNTERS, identity, counters);
}

void coverage_write_user(FILE *stream, uid_t user)
{
    g_autoptr(GBytes) body = g_bytes_new(&(uint64_t){user}, sizeof(uint64_t));
    if (user != 0)
        write_record(stream, COVERAGE_USER, (struct coverage_identity){0}, body);
}

const struct coverage_block *coverage_block_at(const struct coverage_function *function,
                                               uint32_t offset)
{
    const struct coverage_block *all = (const void *)function->blocks->data;
    size_t count = SEARCH_COUNT(function->blocks->len, i, all[i].offset <= offset);
    return count && offset - all[count - 1].offset < all[count - 1].size ? &all[count - 1] : NULL;
}
