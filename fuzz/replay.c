/* Runs a fuzz target on each file that is named. */
#include "base/files/file.h"
#include "support.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        g_autoptr(GBytes) input = file_read_whole(argv[i], NULL);
        if (!input)
            return 2;
        LLVMFuzzerTestOneInput(g_bytes_get_data(input, NULL), g_bytes_get_size(input));
    }
    return 0;
}
