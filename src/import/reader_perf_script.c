/* The text of `perf script`: a line for each sample, and under it a line for each frame, if any. */
#include "base/clock.h"
#include "base/progress.h"
#include "base/span.h"
#include "import/import.h"
#include "import/named_frames.h"
#include "profile/samples/array_store.h"

#define FRAME \
    "(?<address>[0-9a-f]+) (?<name>.*?)(?:\\+0x[0-9a-f]+)? " \
    "\\((?<module>[^()]*(?:\\([^()]*\\))?)\\)$"
#define HEAD \
    "^(?<thread>\\S.*?) +(?:(?<pid>-?\\d+)/)?(?<tid>-?\\d+) +(?:\\[\\d+\\] " \
    "+)?(?<time>\\d+\\.\\d+): +" \
    "(?:(?<period>\\d+) +)?(?<event>\\S+):(?: +(?<rest>.*))?$"

enum {
    LONGEST_LINE = 1 << 16,
    RECOGNIZED_LINES = 200, /* `--header` writes about half as many */
};

struct reader {
    struct named_frames frames;
    GRegex *head, *frame;
    struct sample_store *store;
    struct id_table threads;
    char *event; /* of the first sample */
    uint64_t start, others, strays;

    bool is_open, is_wanted;
    struct profile_sample sample;
    GArray *stack; /* of struct named_frame, innermost first */
};

static void reader_clear(struct reader *reader)
{
    named_frames_clear(&reader->frames);
    g_regex_unref(reader->head);
    g_regex_unref(reader->frame);
    id_table_clear(&reader->threads);
    g_free(reader->event);
    g_array_unref(reader->stack);
}

static GMatchInfo *match_line(const GRegex *pattern, struct span line)
{
    g_autoptr(GMatchInfo) match = NULL;
    return line.length < LONGEST_LINE &&
                   g_regex_match_full(pattern, line.start, line.length, 0, 0, &match, NULL)
               ? g_steal_pointer(&match)
               : NULL;
}

static enum import_confidence recognize(GBytes *content)
{
    struct span text = span_of_text(content), line;
    for (size_t seen = 0; seen < RECOGNIZED_LINES && span_next_line(&text, &line); seen++) {
        if (line.length == 0 || *line.start == '#')
            continue;
        if (!memchr(line.start, ':', line.length))
            break;
        g_autoptr(GRegex) head = g_regex_new(HEAD, G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = match_line(head, line);
        return match ? IMPORT_LIKELY : IMPORT_NO;
    }
    return IMPORT_NO;
}

static const char *string_in(const struct reader *reader, const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return profile_string(reader->frames.profile, text ?: "", strlen(text ?: ""));
}

static double number_in(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return CLAMP(g_ascii_strtod(text ?: "", NULL), 0, UINT32_MAX);
}

static bool is_root(const char *name)
{
    return g_regex_match_simple(
        "^(_start|_*(GI___)?clone3?|thread_start|_*libc_start_(call_)?main.*|"
        "ret_from_fork.*|secondary_startup.*|runtime.goexit.*)$",
        name, G_REGEX_RAW, 0);
}

/* An inlined call comes before the frame that holds it, and has no file of its own. */
static void finish_sample(struct reader *reader)
{
    struct profile *profile = reader->frames.profile;
    const struct named_frame *frames = (const void *)reader->stack->data;
    size_t count = reader->stack->len;
    if (reader->is_open && reader->is_wanted) {
        uint32_t stack = count && is_root(frames[count - 1].name) ? 0 : PROFILE_TRUNCATED_STACK;
        for (size_t i = count; i > 0;) {
            uint32_t location = named_frames_add(&reader->frames, frames[--i], 0);
            while (i > 0 && !frames[i - 1].module && frames[i].module)
                location = named_frames_add(&reader->frames, frames[--i], location);
            stack = profile_intern_stack(profile, stack, location);
        }
        reader->sample.stack = stack;
        array_store_add(reader->store, &reader->sample);
    }
    reader->is_open = false;
    g_array_set_size(reader->stack, 0);
}

static bool add_frame(const struct reader *reader, struct span line)
{
    g_autoptr(GMatchInfo) match = match_line(reader->frame, line);
    if (!match)
        return false;
    struct named_frame frame = {string_in(reader, match, "name"),
                                .module = string_in(reader, match, "module")};
    frame.kind =
        g_str_equal(frame.name, "[unknown]") ? CODE_UNKNOWN : named_frames_kind_of(frame.module);
    if (g_str_equal(frame.module, "inlined"))
        frame.module = NULL;
    g_array_append_val(reader->stack, frame);
    return true;
}

static void begin_sample(struct reader *reader, const GMatchInfo *match)
{
    struct profile *profile = reader->frames.profile;
    g_autofree char *event = g_match_info_fetch_named(match, "event");
    g_autofree char *rest = g_match_info_fetch_named(match, "rest");
    uint64_t time = number_in(match, "time") * SECOND, period = number_in(match, "period");
    if (!reader->event) {
        reader->event = g_strdup(event);
        reader->start = time;
        profile->info.requested_hz =
            strstr(event, "-clock") && period ? (SECOND + period / 2) / period : 0;
    }
    reader->is_open = true;
    reader->is_wanted = g_str_equal(event, reader->event);
    reader->others += !reader->is_wanted;

    struct profile_thread thread = {number_in(match, "pid"), number_in(match, "tid"),
                                    string_in(reader, match, "thread")};
    thread.pid = thread.pid ?: thread.tid;
    uint32_t *id = id_table_slot(&reader->threads, (uintptr_t)thread.name, thread.tid);
    *id = *id ?: profile_add_thread(profile, thread);
    reader->sample = (struct profile_sample){time - MIN(time, reader->start), *id, .weight = 1};
    profile->totals.duration = MAX(profile->totals.duration, reader->sample.time);
    if (rest)
        add_frame(reader, (struct span){rest, strlen(rest)});
}

static bool read_script(const struct import_input *input, struct profile *profile,
                        G_GNUC_UNUSED GError **error)
{
    AUTO_CLEAR(reader) reader = {{.profile = profile},
                                 g_regex_new(HEAD, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL),
                                 g_regex_new("^" FRAME, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL),
                                 array_store_create(0),
                                 .stack = g_array_new(false, false, sizeof(struct named_frame))};
    samples_add_store(profile->samples, reader.store);
    profile->info.engine = "perf script";
    profile->info.has_times = true;
    struct span text = span_of_text(input->content), line;
    for (size_t size = text.length; span_next_line(&text, &line);) {
        progress_report(size - text.length, size);
        g_autoptr(GMatchInfo) head =
            memchr(line.start, ':', line.length) ? match_line(reader.head, line) : NULL;
        if (head || line.length == 0)
            finish_sample(&reader);
        if (head)
            begin_sample(&reader, head);
        else if (line.length && *line.start != '#' && !(reader.is_open && add_frame(&reader, line)))
            reader.strays++;
    }
    finish_sample(&reader);
    array_store_sort_by_time(reader.store);
    if (reader.others)
        profile_warn(profile,
                     "only the samples of %s are shown; %" G_GUINT64_FORMAT
                     " of other events are left out",
                     reader.event, reader.others);
    if (reader.strays)
        profile_warn(profile,
                     "%" G_GUINT64_FORMAT
                     " lines of %s are no sample and no frame, and were skipped",
                     reader.strays, input->path);
    return true;
}

const struct import_reader reader_perf_script = {"the text of perf script", recognize, read_script};
