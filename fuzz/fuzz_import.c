/* Any file that a viewing command opens. The seeds decide which reader gets the work. */
#include "import/import.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    AUTO(profile) profile = import_open(fuzz_file(data, size), &error);
    g_assert_true(!profile != !error);
    if (profile)
        fuzz_show_profile(profile);
    return 0;
}
