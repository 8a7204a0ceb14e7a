/* A program or library for `instrument`: its ELF tables, unwind and exception tables, and code. */
#include "cover/instrument/instrument.h"
#include "support.h"

static void ignore_progress(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const char *stage,
                            G_GNUC_UNUSED uint64_t done, G_GNUC_UNUSED uint64_t total)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    AUTO(output_file) sink = output_file_create("/dev/null", NULL);
    AUTO_CLEAR(instrument_result) result = {0};
    struct instrument_options options = {.has_counts = size % 2,
                                         .progress.report = ignore_progress};
    bool is_done = instrument(fuzz_file(data, size), &options, sink, &result, &error);
    g_assert_true(is_done == !error);
    return 0;
}
