/* Entries of libjitscope's registry, as its journal holds them. */
#include "runtime/registry/entry.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor bytes = cursor_over(data, size);
    for (struct registry_entry entry; registry_entry_read(&bytes, &entry);) {
        AUTO(code) code = registry_entry_code(&entry);
        if (!code)
            continue;
        code_complete(code, (struct memory){0});
        cfi_find_rule(code->cfi, code->address, &(struct frame_rule){0});
    }
    return 0;
}
