/* A jitdump, with the unwind tables that only the recorder reads. */
#include "code/cfi/cfi.h"
#include "runtime/perf_files/jitdump.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) content = g_bytes_new(data, size);
    struct jitdump_file *file = jitdump_file_from_bytes(content);
    AUTO_CLEAR(jitdump_reader) reader;
    jitdump_reader_init(&reader, file);
    for (struct jitdump_function function; jitdump_next(&reader, &function);) {
        struct cfi *cfi =
            jitdump_read_cfi(file, &function.records, function.address, function.size, arch_host());
        fuzz_find_rules(cfi, function.address);
        cfi_release(cfi);
    }
    jitdump_file_release(file);
    fuzz_import(data, size);
    return 0;
}
