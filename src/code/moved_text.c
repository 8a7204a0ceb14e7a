#include "code/moved_text.h"

#include <gelf.h>
#include <string.h>

#include "base/containers/each.h"

enum {
    COMPARED_SIZE = 256
};

/* `head` maps the start of the file. */
static void restore(struct address_space *space, struct elf_image *elf,
                    const struct map_entry *head, struct map_entry copy)
{
    const GElf_Phdr *first = (const GElf_Phdr *)elf->loads->data;
    FOR_EACH_IN (elf->loads, GElf_Phdr, load) {
        uint64_t start = head->start - (first->p_vaddr - first->p_offset) + load->p_vaddr;
        uint64_t from = MAX(start, copy.start);
        uint8_t ours[COMPARED_SIZE], theirs[COMPARED_SIZE];
        size_t size = load->p_flags & PF_X && from < copy.end && from - start < load->p_filesz
                          ? elf_image_read(elf, load->p_vaddr + from - start, ours, sizeof ours)
                          : 0;
        if (size && target_read(space->target, from, theirs, size) &&
            memcmp(ours, theirs, size) == 0) {
            copy.file_offset = load->p_offset + copy.start - start;
            address_space_map(space, &copy, elf);
        }
    }
}

void moved_text_restore(struct address_space *space, struct elf_loader *loader)
{
    g_autoptr(GArray) entries = maps_read(space->target->pid);
    const struct map_entry *head = NULL, *loaded = NULL;
    struct elf_image *elf = NULL;
    FOR_EACH_IN (entries, struct map_entry, entry) {
        if (map_entry_is_file(entry) && entry->file_offset == 0)
            head = entry;
        if (!entry->executable || map_entry_is_file(entry))
            continue;
        if (head != loaded)
            elf = elf_loader_load(loader, space->target, loaded = head);
        if (elf)
            restore(space, elf, head, *entry);
    }
}
