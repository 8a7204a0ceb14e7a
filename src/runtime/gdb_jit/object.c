#include "runtime/gdb_jit/object.h"

#include <string.h>

#include "base/containers/search.h"
#include "base/lock.h"
#include "runtime/gdb_jit/tables.h"

enum {
    MAX_TEXT_BYTES = 256 << 20,
    RELAXED_BYTES = 3 /* a linker may rewrite the opcode before a field, and the byte after it */
};

static GBytes *read_loaded(const struct target *target, uint64_t address, uint64_t size)
{
    g_autofree void *bytes = g_malloc(size);
    return target_read(target, address, bytes, size)
               ? g_bytes_new_take(g_steal_pointer(&bytes), size)
               : NULL;
}

static void clear_text(void *pointer)
{
    struct gdb_jit_text *text = pointer;
    g_array_unref(text->relocations);
    g_bytes_unref(text->loaded);
}

static void copy_texts(struct gdb_jit_object *object)
{
    size_t image_size, names = 0, bytes_left = MAX_TEXT_BYTES;
    const uint8_t *image = g_bytes_get_data(object->image, &image_size);
    elf_getshdrstrndx(object->elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
            !header.sh_addr || !header.sh_size || header.sh_size > bytes_left)
            continue;
        bytes_left -= header.sh_size;
        bool has_bytes = header.sh_type == SHT_PROGBITS && header.sh_offset <= image_size &&
                         header.sh_size <= image_size - header.sh_offset;
        struct gdb_jit_text text = {
            .name = elf_strptr(object->elf, names, header.sh_name) ?: "",
            .section = elf_ndxscn(section),
            .address = header.sh_addr,
            .size = header.sh_size,
            .unlinked = has_bytes ? image + header.sh_offset : NULL,
            .loaded = read_loaded(&object->target, header.sh_addr, header.sh_size),
        };
        if (text.loaded) {
            text.relocations = g_array_new(false, false, sizeof(struct gdb_jit_relocation));
            g_array_append_val(object->texts, text);
        }
    }
}

static int compare_offsets(const void *a, const void *b)
{
    const struct gdb_jit_relocation *left = a, *right = b;
    return COMPARE(left->offset, right->offset);
}

static void deal_relocations(struct gdb_jit_object *object)
{
    g_autoptr(GArray) all = gdb_jit_relocations_read(object->elf);
    g_array_sort(all, compare_offsets);
    for (size_t i = 0; i < all->len; i++) {
        const struct gdb_jit_relocation *next = &g_array_index(all, struct gdb_jit_relocation, i);
        struct gdb_jit_text *text = gdb_jit_object_find_text(object, next->section);
        if (text)
            g_array_append_vals(text->relocations, next, 1);
    }
}

struct gdb_jit_text *gdb_jit_object_find_text(const struct gdb_jit_object *object, size_t section)
{
    size_t before =
        SEARCH_COUNT(object->texts->len, i, gdb_jit_object_text(object, i)->section < section);
    return before < object->texts->len && gdb_jit_object_text(object, before)->section == section
               ? gdb_jit_object_text(object, before)
               : NULL;
}

bool gdb_jit_text_is_pending(const struct gdb_jit_text *text,
                             const struct gdb_jit_relocation *relocation)
{
    const uint8_t *loaded = g_bytes_get_data(text->loaded, NULL);
    return text->unlinked && !relocation->may_stay_zero &&
           memcmp(loaded + relocation->offset, text->unlinked + relocation->offset,
                  relocation->size) == 0;
}

static bool is_linked(const struct gdb_jit_object *object)
{
    for (size_t i = 0; i < object->texts->len; i++) {
        const struct gdb_jit_text *text = gdb_jit_object_text(object, i);
        for (size_t j = 0; j < text->relocations->len; j++)
            if (gdb_jit_text_is_pending(text, gdb_jit_text_relocation(text, j)))
                return false;
    }
    return true;
}

struct gdb_jit_object *gdb_jit_object_create(const struct target *target, GBytes *image)
{
    AUTO(gdb_jit_object) object = g_atomic_rc_box_new0(struct gdb_jit_object);
    object->target = *target;
    object->image = g_bytes_ref(image);
    object->arch = arch_host();
    object->texts = g_array_new(false, false, sizeof(struct gdb_jit_text));
    g_array_set_clear_func(object->texts, clear_text);
    g_mutex_init(&object->lock);

    elf_version(EV_CURRENT);
    object->elf = elf_memory((char *)g_bytes_get_data(image, NULL), g_bytes_get_size(image));
    GElf_Ehdr header;
    if (!gelf_getehdr(object->elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_machine != object->arch->elf_machine)
        return NULL;
    copy_texts(object);
    deal_relocations(object);
    object->is_linked = is_linked(object);
    return g_steal_pointer(&object);
}

struct gdb_jit_object *gdb_jit_object_retain(struct gdb_jit_object *object)
{
    return g_atomic_rc_box_acquire(object);
}

static void clear_object(void *pointer)
{
    struct gdb_jit_object *object = pointer;
    gdb_jit_tables_destroy(object->tables);
    g_array_unref(object->texts);
    elf_end(object->elf);
    g_bytes_unref(object->image);
    g_mutex_clear(&object->lock);
}

void gdb_jit_object_release(void *object)
{
    if (object)
        g_atomic_rc_box_release_full(object, clear_object);
}

/* Whether the bytes are the text's own, whatever a linker has put in the relocated fields. */
static bool is_same_code(const struct gdb_jit_text *text, const uint8_t *bytes)
{
    uint64_t at = 0;
    for (size_t i = 0; i < text->relocations->len; i++) {
        const struct gdb_jit_relocation *relocation = gdb_jit_text_relocation(text, i);
        if (relocation->offset > at + RELAXED_BYTES &&
            memcmp(bytes + at, text->unlinked + at, relocation->offset - RELAXED_BYTES - at) != 0)
            return false;
        at = MIN(relocation->offset + relocation->size + 1, text->size);
    }
    return memcmp(bytes + at, text->unlinked + at, text->size - at) == 0;
}

bool gdb_jit_object_refresh(struct gdb_jit_object *object)
{
    AUTO_LOCK(&object->lock);
    if (object->is_linked)
        return true;
    for (size_t i = 0; i < object->texts->len; i++) {
        struct gdb_jit_text *text = gdb_jit_object_text(object, i);
        g_autoptr(GBytes) now =
            text->unlinked ? read_loaded(&object->target, text->address, text->size) : NULL;
        if (now && is_same_code(text, g_bytes_get_data(now, NULL))) {
            g_bytes_unref(text->loaded);
            text->loaded = g_steal_pointer(&now);
        }
    }
    return object->is_linked = is_linked(object);
}
