/* An ELF object as the GDB JIT interface hands it over. We stand in for its process. */
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/gdb_jit/functions.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Where the seeds' code is said to be loaded. After the first call it is there already. */
    (void)mmap((void *)0x10000000, 1 << 16, PROT_READ,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    struct target self = {.pid = getpid()};
    g_autoptr(GBytes) image = g_bytes_new(data, size);
    AUTO(gdb_jit_object) object = gdb_jit_object_create(&self, image);
    g_autoptr(GPtrArray) functions = object ? gdb_jit_functions_list(object) : NULL;
    for (size_t i = 0; functions && i < functions->len; i++) {
        struct code *code = functions->pdata[i];
        code_complete(code, (struct memory){0});
        fuzz_find_rules(code->cfi, code->address);
    }
    return 0;
}
