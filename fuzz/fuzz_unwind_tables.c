/* An ELF file that a process maps: its .eh_frame, .eh_frame_hdr and .debug_frame. */
#include "base/containers/each.h"
#include "base/files/file.h"
#include "code/elf/frames.h"
#include "code/elf/image.h"
#include "support.h"

enum {
    MAX_ENTRIES = 32
};

static void visit_entries(struct elf_image *image, struct eh_section section)
{
    AUTO(eh_frame) frame = eh_frame_parse(section);
    g_array_set_size(frame->entries, MIN(frame->entries->len, MAX_ENTRIES));
    FOR_EACH_IN (frame->entries, struct eh_entry, entry) {
        elf_image_function_start(image, entry->start);
        cfi_find_rule(elf_image_cfi(image), entry->start, &(struct frame_rule){0});
        cfi_find_rule(elf_image_cfi(image), entry->end - 1, &(struct frame_rule){0});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(elf_image) image = elf_image_open(file_open_regular(fuzz_file(data, size)), "input");
    if (!image)
        return 0;
    fuzz_find_rules(elf_image_cfi(image), image->entry);
    visit_entries(image, elf_eh_frame(image->elf));
    visit_entries(image, elf_debug_frame(image->elf));
    return 0;
}
