/* A journal of libjitscope's registry, or just the entries that one holds. */
#include "base/files/file.h"
#include "runtime/registry/entry.h"
#include "runtime/registry/journal.h"
#include "support.h"

static void read_entries(struct cursor bytes)
{
    for (struct registry_entry entry; registry_entry_read(&bytes, &entry);) {
        AUTO(code) code = registry_entry_code(&entry);
        if (!code)
            continue;
        code_complete(code, (struct memory){0});
        fuzz_find_rules(code->cfi, code->address);
        AUTO(pins) pins = code->bytes ? pins_find(NULL, arch_host(), code, code->bytes) : NULL;
        if (pins)
            registry_entry_pin(code, pins);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = file_open_regular(fuzz_file(data, size));
    g_autoptr(GByteArray) entries = g_byte_array_new();
    struct registry_journal journal;
    if (registry_journal_open(&journal, registry_journal_file(fd), 0))
        registry_journal_take(&journal, entries);
    else
        g_byte_array_append(entries, data, size);
    read_entries(cursor_over(entries->data, entries->len));
    return 0;
}
