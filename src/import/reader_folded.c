/* Folded stacks: `root;caller;leaf COUNT` on each line. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/progress.h"
#include "base/span.h"
#include "import/import.h"
#include "profile/capacity.h"
#include "profile/samples/array_store.h"

#define LARGEST_COUNT 1e15

enum {
    MAX_DECIMALS = 6,
    RECOGNIZED_LINES = 20
};

enum count_form {
    COUNT_MISSING,
    COUNT_GOOD,
    COUNT_WITH_COMMA, /* 1,234 may be a thousand or one */
    COUNT_OUT_OF_RANGE,
    COUNT_DOUBLED, /* a before and an after */
};

static struct span split_last_word(struct span *line)
{
    size_t start = line->length;
    while (start > 0 && !g_ascii_isspace(line->start[start - 1]))
        start--;
    struct span word = {line->start + start, line->length - start};
    *line = span_trim((struct span){line->start, start});
    return word;
}

static enum count_form parse_count(struct span word, double *count)
{
    char text[40] = {0}, *end;
    if (word.length == 0 || word.length >= sizeof text)
        return COUNT_MISSING;
    memcpy(text, word.start, word.length);
    if (strspn(text, "0123456789.,eE+-") != word.length)
        return COUNT_MISSING;
    *count = g_ascii_strtod(text, &end);
    if (end == text || *end)
        return end > text && *end == ',' ? COUNT_WITH_COMMA : COUNT_MISSING;
    return *count >= 0 && *count < LARGEST_COUNT ? COUNT_GOOD : COUNT_OUT_OF_RANGE;
}

/* Splits off the count at the end of a line. What is left may be empty: a sample with no frame. */
static enum count_form split_count(struct span *line, double *count)
{
    return parse_count(split_last_word(line), count);
}

static bool is_remark(struct span line)
{
    double count;
    return line.length == 0 || (line.start[0] == '#' && (!memchr(line.start, ';', line.length) ||
                                                         !split_count(&line, &count)));
}

/* A later line will do if it is surely a stack, so that what is wrong with the first gets told. */
static enum import_confidence recognize(GBytes *content)
{
    struct span text = span_of_text(content), line;
    double count;
    for (size_t seen = 0; seen < RECOGNIZED_LINES && span_next_line(&text, &line);) {
        if (is_remark(line))
            continue;
        if (memchr(line.start, '\0', line.length))
            break;
        if (split_count(&line, &count) && line.length > 0 &&
            (seen == 0 || memchr(line.start, ';', line.length)))
            return IMPORT_PLAUSIBLE;
        seen++;
    }
    return IMPORT_NO;
}

static bool refuse_line(size_t number, enum count_form form, GError **error)
{
    static const char *const causes[] = {
        [COUNT_MISSING] = "does not end in a count of samples",
        [COUNT_WITH_COMMA] = "has a comma in its count; write it as 1234 or 1.5",
        [COUNT_OUT_OF_RANGE] = "has a count that is negative or too large",
        [COUNT_DOUBLED] = "and all after it end in two counts, a before and an after; keep one",
    };
    return error_set(error, "line %zu %s", number, causes[form]);
}

/* Checks every line, and finds the power of ten that makes all the counts whole. */
static bool survey(struct span text, double *scale, GError **error)
{
    size_t first = 0, stacks = 0, doubled = 0;
    double count, largest = 0, sum = 0;
    int decimals = 0;
    struct span line;
    for (size_t number = 1; span_next_line(&text, &line); number++) {
        if (is_remark(line))
            continue;
        enum count_form form = split_count(&line, &count);
        if (form != COUNT_GOOD)
            return refuse_line(number, form, error);
        largest = MAX(largest, count);
        sum += count;
        while (decimals < MAX_DECIMALS &&
               fabs(remainder(count * exp10(decimals), 1)) > 1e-14 * count * exp10(decimals))
            decimals++;
        first = stacks++ ? first : number;
        doubled += split_count(&line, &count) == COUNT_GOOD && line.length > 0;
    }
    while (decimals > 0 &&
           (largest * exp10(decimals) >= LARGEST_COUNT || sum * exp10(decimals) > CAPACITY_SAMPLES))
        decimals--;
    *scale = exp10(decimals);
    return stacks < 2 || doubled < stacks || refuse_line(first, COUNT_DOUBLED, error);
}

static enum code_kind take_kind(struct span *name)
{
    if (name->length > 8 && memcmp(name->start, "[unknown", 8) == 0)
        return CODE_UNKNOWN;
    if (name->length <= 4)
        return CODE_NATIVE;
    const char *mark = name->start + name->length - 4;
    if (memcmp(mark, "_[", 2) != 0 || mark[3] != ']' || !mark[2] || !strchr("kji01", mark[2]))
        return CODE_NATIVE;
    name->length -= 4;
    return mark[2] == 'k'   ? CODE_KERNEL
           : mark[2] == '0' ? CODE_INTERPRETED
           : mark[2] == '1' ? CODE_BASELINE
                            : CODE_JIT;
}

static uint32_t push_frame(struct profile *profile, struct id_table *locations, uint32_t stack,
                           struct span name)
{
    enum code_kind kind = take_kind(&name);
    const char *text = profile_string(profile, name.start, name.length);
    if (!stack && g_str_equal(text, "[truncated]"))
        return PROFILE_TRUNCATED_STACK;
    uint32_t *location = id_table_slot(locations, (uintptr_t)text, kind);
    if (!*location) {
        uint32_t function =
            profile_intern_function(profile, (struct profile_function){.name = text});
        uint32_t code =
            profile_add_code(profile, (struct profile_code){.function = function, .kind = kind});
        *location = profile_intern_location(profile, (struct profile_location){.code = code});
    }
    return profile_intern_stack(profile, stack, *location);
}

static bool read_folded(const struct import_input *input, struct profile *profile, GError **error)
{
    profile->info.engine = "folded";
    struct span text = span_of_text(input->content), line, name;
    double scale = 1, count;
    if (!survey(text, &scale, error))
        return false;
    if (scale > 1)
        profile_warn(profile, "%s has fractional counts, so all were multiplied by %.0f",
                     input->path, scale);
    AUTO_CLEAR(id_table) locations = {0};
    struct sample_store *samples = array_store_create(0);
    samples_add_store(profile->samples, samples);
    size_t size = text.length;
    while (span_next_line(&text, &line)) {
        progress_report(size - text.length, size);
        if (is_remark(line) || !split_count(&line, &count))
            continue;
        struct profile_sample sample = {.weight = llround(count * scale)};
        while (sample.weight && span_split(&line, ';', &name))
            if ((name = span_trim(name)).length > 0)
                sample.stack = push_frame(profile, &locations, sample.stack, name);
        sample.stack = sample.stack ? sample.stack : PROFILE_TRUNCATED_STACK;
        if (sample.weight)
            array_store_add(samples, &sample);
    }
    return true;
}

const struct import_reader reader_folded = {"folded stacks", recognize, read_folded};
