#include "profile/recording/rows.h"

#include "base/files/user.h"
#include "profile/recording/rows_state.h"

bool recording_rows_are_too_deep(struct recording_rows *rows)
{
    /* A new name may bring inlined calls with it. */
    for (uint32_t id = 1; rows->has_renamed && id < rows->profile->stacks->len; id++)
        if (!note_stack_depth(rows, id))
            break;
    return rows->is_too_deep;
}

struct recording_rows *recording_rows_create(struct profile *profile)
{
    struct recording_rows *rows = g_new0(struct recording_rows, 1);
    rows->profile = profile;
    rows->source_depths = g_array_new(false, true, sizeof(uint32_t));
    rows->stack_depths = g_array_new(false, true, sizeof(uint32_t));
    rows->strings = g_ptr_array_new();
    g_ptr_array_add(rows->strings, (char *)profile_string(profile, "", 0));
    for (size_t i = 0; i < RECORD_TYPE_COUNT; i++) {
        rows->ids[i] = g_array_new(false, false, sizeof(uint32_t));
        add_id(rows, i, 0);
    }
    add_id(rows, RECORD_STACKS, PROFILE_TRUNCATED_STACK);
    return rows;
}

void recording_rows_destroy(struct recording_rows *rows)
{
    for (size_t i = 0; i < RECORD_TYPE_COUNT; i++)
        g_array_unref(rows->ids[i]);
    g_array_unref(rows->source_depths);
    g_array_unref(rows->stack_depths);
    g_ptr_array_unref(rows->strings);
    g_free(rows);
}

const struct recording_sample_counts *recording_rows_samples(const struct recording_rows *rows)
{
    return &rows->samples;
}

struct sample_tables recording_rows_sample_tables(const struct recording_rows *rows)
{
    return (struct sample_tables){rows->ids[RECORD_THREAD], rows->ids[RECORD_STACKS],
                                  rows->ids[RECORD_STREAM], rows->ids[RECORD_LABEL],
                                  rows->profile->events->len};
}

static const char *read_string(const struct recording_rows *rows, struct cursor *cursor)
{
    return rows->strings->pdata[field_below(cursor, cursor_uleb(cursor), rows->strings->len)];
}

static void read_info(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile_info *info = &rows->profile->info;
    info->command = read_string(rows, cursor);
    info->directory = read_string(rows, cursor);
    info->engine = read_string(rows, cursor);
    info->architecture = read_string(rows, cursor);
    info->start_date = cursor_uleb(cursor);
    info->requested_hz = cursor_uleb(cursor);
    uint64_t flags = cursor_uleb(cursor);
    info->has_times = flags & RECORDING_HAS_TIMES;
    info->has_kernel_stacks = flags & RECORDING_HAS_KERNEL_STACKS;
    info->is_wall = flags & RECORDING_IS_WALL;
    info->is_weighted = flags & RECORDING_IS_WEIGHTED;
    if (cursor_left(cursor))
        info->focus = read_string(rows, cursor);
    if (cursor_left(cursor))
        info->program = read_string(rows, cursor);
}

static void read_event(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile *profile = rows->profile;
    struct profile_event event = {.name = read_string(rows, cursor)};
    event.is_clock = cursor_uleb(cursor) & RECORDING_IS_CLOCK;
    event.period = cursor_uleb(cursor);
    event.precision = cursor_uleb(cursor);
    if (rows->samples.sound > 0 || profile->events->len == PROFILE_MAX_EVENTS)
        cursor_fail(cursor);
    else
        g_array_append_val(profile->events, event);
}

static void read_stream(struct recording_rows *rows, struct cursor *cursor)
{
    GArray *streams = rows->profile->streams;
    struct profile_stream stream = {.name = read_string(rows, cursor)};
    stream.unit = read_string(rows, cursor);
    if (streams->len == PROFILE_MAX_STREAMS || !*stream.name)
        cursor_fail(cursor);
    else
        add_id(rows, RECORD_STREAM, g_array_append_val(streams, stream)->len - 1);
}

static void read_label(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile_label label = {.key = read_string(rows, cursor)};
    label.value = read_string(rows, cursor);
    label.next = field_optional_id(cursor, rows->ids[RECORD_LABEL]);
    uint32_t depth = 1;
    for (uint32_t id = label.next; id; id = profile_sample_label(rows->profile, id)->next)
        depth++;
    if (depth > RECORDING_MAX_LABELS)
        cursor_fail(cursor);
    else
        add_id(rows, RECORD_LABEL, g_array_append_val(rows->profile->labels, label)->len - 1);
}

static void read_marker(struct recording_rows *rows, struct cursor *cursor)
{
    uint64_t kind = cursor_uleb(cursor);
    struct profile_marker marker = {.pid = cursor_uleb(cursor)};
    marker.time = field_below(cursor, cursor_uleb(cursor), INT64_MAX / 2);
    marker.duration = field_below(cursor, cursor_uleb(cursor), INT64_MAX / 2);
    marker.count = field_below(cursor, cursor_uleb(cursor), UINT32_MAX);
    marker.code = field_optional_id(cursor, rows->ids[RECORD_CODE]);
    marker.detail = read_string(rows, cursor);
    if (cursor_left(cursor)) {
        marker.offset = cursor_uleb(cursor);
        marker.source = field_optional_id(cursor, rows->ids[RECORD_SOURCE]);
    }
    if (kind < MARKER_KIND_COUNT && !cursor->failed) {
        marker.kind = kind;
        g_array_append_val(rows->profile->markers, marker);
    }
}

static void read_text(struct recording_rows *rows, struct cursor *cursor)
{
    const char *text = (const char *)cursor->next;
    g_ptr_array_add(rows->strings,
                    (char *)profile_string(rows->profile, text, cursor_left(cursor)));
}

static void read_module(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile_module module = {.path = read_string(rows, cursor)};
    module.build_id = read_string(rows, cursor);
    add_id(rows, RECORD_MODULE, profile_add_module(rows->profile, module));
}

static void read_function(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile_function function = {.name = read_string(rows, cursor)};
    function.linkage_name = read_string(rows, cursor);
    function.file = read_string(rows, cursor);
    function.line = cursor_uleb(cursor);
    function.module = field_optional_id(cursor, rows->ids[RECORD_MODULE]);
    function.is_script = cursor_uleb(cursor) & RECORDING_IS_SCRIPT;
    add_id(rows, RECORD_FUNCTION, profile_intern_function(rows->profile, function));
}

static void read_source(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile_source source = {.function = field_id(cursor, rows->ids[RECORD_FUNCTION])};
    source.caller = field_optional_id(cursor, rows->ids[RECORD_SOURCE]);
    source.file = read_string(rows, cursor);
    source.line = cursor_uleb(cursor);
    if (cursor->failed)
        return;
    uint32_t id = profile_intern_source(rows->profile, source);
    add_id(rows, RECORD_SOURCE, id);
    if (!note_depth(rows, rows->source_depths, id,
                    depth_of(rows->source_depths, source.caller) + 1))
        cursor_fail(cursor);
}

static void read_code(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile_code code = {.function = field_id(cursor, rows->ids[RECORD_FUNCTION])};
    code.module = field_optional_id(cursor, rows->ids[RECORD_MODULE]);
    code.pid = cursor_uleb(cursor);
    code.flags = cursor_uleb(cursor);
    uint64_t kind = cursor_uleb(cursor);
    code.kind = kind < CODE_KIND_COUNT ? kind : CODE_JIT;
    code.tier = read_string(rows, cursor);
    code.address = cursor_uleb(cursor);
    uint64_t size = cursor_uleb(cursor);
    code.size = MIN(size, UINT64_MAX - code.address);
    code.load_time = cursor_uleb(cursor);
    code.compile_id = cursor_left(cursor) ? cursor_uleb(cursor) : 0;
    if (!cursor->failed)
        add_id(rows, RECORD_CODE, profile_add_code(rows->profile, code));
}

static struct profile_code *read_subject(struct recording_rows *rows, struct cursor *cursor)
{
    uint32_t id = field_id(cursor, rows->ids[RECORD_CODE]);
    return id ? profile_code(rows->profile, id) : NULL;
}

static void read_bytes(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile_code *code = read_subject(rows, cursor);
    uint64_t size = cursor_uleb(cursor);
    const uint8_t *bytes = cursor_bytes(cursor, size);
    if (code && bytes && !code->bytes && size == code->size)
        code->bytes = g_bytes_new(bytes, size);
}

/* Replaces a list of details, and returns how many rows the record claims. */
static uint64_t begin_list(GArray **list, size_t row_size, struct cursor *cursor)
{
    g_clear_pointer(list, g_array_unref);
    *list = g_array_new(false, false, row_size);
    return cursor_uleb(cursor);
}

static void read_positions(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile_code *code = read_subject(rows, cursor);
    struct profile_position position = {0};
    uint64_t source = 0;
    for (uint64_t left = code ? begin_list(&code->positions, sizeof position, cursor) : 0;
         left > 0 && !cursor->failed; left--) {
        position.offset += field_below(cursor, cursor_uleb(cursor), UINT32_MAX - position.offset);
        source += cursor_sleb(cursor);
        position.source = field_translate(cursor, rows->ids[RECORD_SOURCE], source);
        g_array_append_val(code->positions, position);
    }
}

static void read_notes(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile_code *code = read_subject(rows, cursor);
    struct profile_note note;
    for (uint64_t left = code ? begin_list(&code->notes, sizeof note, cursor) : 0;
         left > 0 && !cursor->failed; left--) {
        note.offset = cursor_uleb(cursor);
        note.size = cursor_uleb(cursor);
        uint64_t kind = cursor_uleb(cursor);
        note.kind = kind <= NOTE_PINNED ? kind : NOTE_COMMENT;
        note.text = read_string(rows, cursor);
        g_array_append_val(code->notes, note);
    }
}

static void read_references(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile_code *code = read_subject(rows, cursor);
    struct profile_reference reference;
    for (uint64_t left = code ? begin_list(&code->references, sizeof reference, cursor) : 0;
         left > 0 && !cursor->failed; left--) {
        reference.address = cursor_uleb(cursor);
        reference.name = read_string(rows, cursor);
        g_array_append_val(code->references, reference);
    }
}

static void read_unload(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile_code *code = read_subject(rows, cursor);
    if (code && !code->unload_time)
        code->unload_time = cursor_uleb(cursor);
}

static void read_source_file(struct recording_rows *rows, struct cursor *cursor)
{
    const char *path = read_string(rows, cursor);
    struct profile_source_file *file = g_new(struct profile_source_file, 1);
    file->size = cursor_uleb(cursor);
    file->crc32 = cursor_uleb(cursor);
    g_hash_table_insert(rows->profile->source_files, (char *)path, file);
}

static void read_thread(struct recording_rows *rows, struct cursor *cursor)
{
    uint64_t id = cursor_uleb(cursor);
    struct profile_thread thread = {.pid = cursor_uleb(cursor)};
    thread.tid = cursor_uleb(cursor);
    thread.name = read_string(rows, cursor);
    if (id == rows->ids[RECORD_THREAD]->len)
        add_id(rows, RECORD_THREAD, profile_add_thread(rows->profile, thread));
    else if ((id = field_translate(cursor, rows->ids[RECORD_THREAD], id)))
        *profile_thread(rows->profile, id) = thread;
}

static void read_warning(struct recording_rows *rows, struct cursor *cursor)
{
    profile_warn(rows->profile, "%s", read_string(rows, cursor));
}

static void read_user(struct recording_rows *rows, struct cursor *cursor)
{
    struct profile_info *info = &rows->profile->info;
    info->user = user_narrow(info->user, field_below(cursor, cursor_uleb(cursor), UINT32_MAX));
}

static void read_totals(struct recording_rows *rows, struct cursor *cursor)
{
    uint64_t totals[sizeof(struct profile_totals) / sizeof(uint64_t)] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(totals) && cursor_left(cursor); i++)
        totals[i] = cursor_uleb(cursor);
    memcpy(&rows->profile->totals, totals, sizeof totals);
}

typedef void record_reader(struct recording_rows *rows, struct cursor *cursor);

bool recording_rows_read(struct recording_rows *rows, struct cursor records, bool *has_ended)
{
    static record_reader *const readers[RECORD_TYPE_COUNT] = {
        [RECORD_INFO] = read_info,
        [RECORD_STRING] = read_text,
        [RECORD_MODULE] = read_module,
        [RECORD_FUNCTION] = read_function,
        [RECORD_SOURCE] = read_source,
        [RECORD_CODE] = read_code,
        [RECORD_BYTES] = read_bytes,
        [RECORD_POSITIONS] = read_positions,
        [RECORD_NOTES] = read_notes,
        [RECORD_REFERENCES] = read_references,
        [RECORD_UNLOAD] = read_unload,
        [RECORD_SOURCE_FILE] = read_source_file,
        [RECORD_THREAD] = read_thread,
        [RECORD_LOCATIONS] = recording_read_locations,
        [RECORD_STACKS] = recording_read_stacks,

        [RECORD_WARNING] = read_warning,
        [RECORD_TOTALS] = read_totals,
        [RECORD_EVENT] = read_event,
        [RECORD_RENAMES] = recording_read_renames,
        [RECORD_USER] = read_user,
        [RECORD_STREAM] = read_stream,
        [RECORD_LABEL] = read_label,
        [RECORD_MARKER] = read_marker,
    };
    while (cursor_left(&records)) {
        uint64_t type = cursor_uleb(&records);
        struct cursor payload = cursor_slice(&records, cursor_uleb(&records));
        if (!payload.failed && record_holds_samples(type))
            recording_check_samples(rows, type, &payload);
        else if (!payload.failed && type < RECORD_TYPE_COUNT && readers[type])
            readers[type](rows, &payload);
        if (payload.failed)
            return false;
        *has_ended |= type == RECORD_END;
    }
    return true;
}
