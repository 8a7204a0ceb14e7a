/* A patch file. Its assembly goes through GNU as, so this target is slow. */
#include "patch/file.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    AUTO(patch_file) file = patch_file_read(fuzz_file(data, size), true, &error);
    g_assert_true(!file != !error);
    return 0;
}
