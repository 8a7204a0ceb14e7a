/* A perf map, as a profile with code and no samples. */
#include "import/announced.h"
#include "import/import.h"
#include "runtime/perf_files/perf_map.h"

static enum import_confidence recognize(GBytes *content)
{
    struct span text = span_of_text(content);
    text.length = MIN(text.length, 1 << 14);
    struct perf_map_reader reader = {0};
    struct perf_map_entry entry;
    uint64_t good = 0;
    while (perf_map_next(&reader, &text, true, &entry))
        good += entry.address > 0xff; /* else it may be folded stacks: "a b 12" */
    if (good == 0)
        return IMPORT_NO;
    return good >= reader.rejected || reader.first_rejected > 1 ? IMPORT_LIKELY : IMPORT_PLAUSIBLE;
}

/* Marks the code, and all that it overlaps, as ambiguous. Returns whether there was any. */
static bool mark_reuse(struct announced *announced, struct profile_code *code)
{
    uint64_t start = code->address, end = start + code->size;
    for (struct profile_code *old; (old = announced_next(announced, &start, end));) {
        /* A block of stubs is announced before the stubs in it. */
        if (old->function != code->function && old->kind != CODE_STUB) {
            old->flags |= PROFILE_CODE_AMBIGUOUS;
            code->flags |= PROFILE_CODE_AMBIGUOUS;
        }
    }
    return code->flags & PROFILE_CODE_AMBIGUOUS;
}

static bool read_map(const struct import_input *input, struct profile *profile,
                     G_GNUC_UNUSED GError **error)
{
    profile->info.engine = "perf map";
    AUTO_CLEAR(announced) announced;
    announced_init(&announced, profile);
    AUTO_CLEAR(dialect_reader) names = {0};
    struct perf_map_reader reader = {0};
    struct span text = span_of_text(input->content);
    uint64_t reused = 0;
    for (struct perf_map_entry entry; perf_map_next(&reader, &text, true, &entry);) {
        struct code_label label = dialect_read(&names, entry.name);
        struct profile_code code = {.address = entry.address, .size = entry.size};
        uint32_t id = announced_add(&announced, &label, code);
        reused += mark_reuse(&announced, profile_code(profile, id));
        announced_place(&announced, id);
    }

    g_autofree char *rejected = perf_map_describe_rejected(&reader);
    if (rejected)
        profile_warn(profile, "%s: %s", input->path, rejected);
    g_autofree char *reuse = reused ? perf_map_describe_reuse(reused) : NULL;
    if (reuse)
        profile_warn(profile, "%s: %s", input->path, reuse);
    return true;
}

const struct import_reader reader_perf_map = {"a perf map", recognize, read_map};
