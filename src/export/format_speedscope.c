/* speedscope: for each thread, its stacks in the order of time, as indexes of shared frames. */
#include "base/containers/each.h"
#include "base/streams.h"
#include "export/export.h"
#include "export/function_list.h"
#include "export/sums.h"
#include "profile/streams.h"
#include "view/json_stream.h"

struct writer {
    const struct profile *profile;
    FILE *stream;
    struct function_list functions;
    GArray *locations, *frames; /* of the stack at hand */
    uint64_t period;            /* in nanoseconds; 0 to count samples instead */
};

/* Samples that follow each other in one stack. */
struct run {
    uint32_t stack;
    uint64_t weight;
};

static void write_stack(struct writer *writer, uint32_t stack)
{
    const struct profile *profile = writer->profile;
    g_array_set_size(writer->locations, 0);
    g_array_set_size(writer->frames, 0);
    for (; stack; stack = profile_stack(profile, stack)->caller)
        g_array_append_val(writer->locations, profile_stack(profile, stack)->location);
    for (size_t i = writer->locations->len; i-- > 0;)
        frame_expand(profile, g_array_index(writer->locations, uint32_t, i), writer->frames);
    fputc('[', writer->stream);
    for (size_t i = 0; i < writer->frames->len; i++) {
        const struct frame *frame = &g_array_index(writer->frames, struct frame, i);
        if (i > 0)
            putc_unlocked(',', writer->stream);
        json_write_number(writer->stream, function_list_add(&writer->functions, frame));
    }
    fputc(']', writer->stream);
}

static const char *unit_of(const struct writer *writer)
{
    const struct profile_stream *stream = profile_chosen_stream(writer->profile);
    if (writer->period || (stream && g_str_equal(stream->unit, UNIT_NANOSECONDS)))
        return "nanoseconds";
    return stream && g_str_equal(stream->unit, UNIT_BYTES) ? "bytes" : "none";
}

static void write_thread(struct writer *writer, uint32_t thread, const GArray *samples)
{
    g_autofree struct run *runs = g_new0(struct run, samples->len);
    size_t count = 0;
    uint64_t total = 0;
    FOR_EACH_IN (samples, struct thread_sample, sample) {
        if (count == 0 || runs[count - 1].stack != sample->stack)
            runs[count++].stack = sample->stack;
        uint64_t weight = sample->weight * MAX(writer->period, 1);
        runs[count - 1].weight += weight;
        total += weight;
    }
    FILE *stream = writer->stream;
    AUTO_CLEAR(text_table) spare = {0};
    const char *name =
        thread ? frame_label(writer->profile, &(struct frame){.thread = thread}, &spare) : NULL;
    fputc('{', stream);
    json_write_members(stream, json_pack("{ss ss ss si sI}", "type", "sampled", "name",
                                         name ? name : "all threads", "unit", unit_of(writer),
                                         "startValue", 0, "endValue", (json_int_t)total));
    JSON_WRITE_ARRAY(stream, "samples", count, i, write_stack(writer, runs[i].stack));
    JSON_WRITE_ARRAY(stream, "weights", count, i, json_write_number(stream, runs[i].weight));
    fputc('}', stream);
}

/* Returns the index of the thread with the most samples, among those written. */
static size_t write_threads(struct writer *writer)
{
    g_autoptr(GPtrArray) threads = samples_by_thread(writer->profile);
    size_t written = 0, busiest = 0, most = 0;
    for (uint32_t id = 0; id < threads->len; id++) {
        const GArray *samples = threads->pdata[id];
        if (!samples)
            continue;
        if (samples->len > most) {
            most = samples->len;
            busiest = written;
        }
        fputs(written++ ? ",\n" : "\n", writer->stream);
        write_thread(writer, id, samples);
    }
    return busiest;
}

static void write_frame(const struct listed_function *listed, FILE *stream)
{
    fputs("{\"name\":", stream);
    json_write_string(stream, listed->label);
    if (*listed->file) {
        fputs(",\"file\":", stream);
        json_write_string(stream, listed->file);
    }
    if (listed->function->line)
        fprintf(stream, ",\"line\":%u", listed->function->line);
    fputc('}', stream);
}

static bool write_speedscope(const struct profile *profile,
                             G_GNUC_UNUSED const struct export_options *options, FILE *stream,
                             G_GNUC_UNUSED GError **error)
{
    g_autoptr(GArray) locations = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    struct writer writer = {profile,   stream, function_list_create(profile),
                            locations, frames, sample_duration(profile)};
    fputc('{', stream);
    json_write_members(stream,
                       json_pack("{ss ss ss}", "$schema",
                                 "https://www.speedscope.app/file-format-schema.json", "exporter",
                                 "jitscope@" JITSCOPE_VERSION, "name", profile->info.command));
    fputs(",\"profiles\":[", stream);
    size_t busiest = write_threads(&writer);
    fprintf(stream, "],\n\"activeProfileIndex\":%zu,\"shared\":{\"frames\":[", busiest);
    for (uint32_t i = 0; i < writer.functions.functions->len; i++) {
        fputs(i ? ",\n" : "\n", stream);
        write_frame(function_list_get(&writer.functions, i), stream);
    }
    fputs("]}}\n", stream);
    function_list_clear(&writer.functions);
    return true;
}

const struct export_format format_speedscope = {
    .name = "speedscope",
    .extensions = {".speedscope.json", ".speedscope"},
    .write = write_speedscope,
};
