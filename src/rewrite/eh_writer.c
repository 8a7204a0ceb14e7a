#include "rewrite/eh_writer.h"

#include <dwarf.h>

#include "base/binary/bytes.h"
#include "base/containers/id_table.h"
#include "base/containers/search.h"

enum {
    RELATIVE = DW_EH_PE_pcrel | DW_EH_PE_sdata4
};

struct index_row {
    uint64_t start, entry;
};

struct eh_writer {
    uint64_t address;
    GByteArray *bytes;
    GArray *index;
    struct id_table commons; /* from a struct eh_common to its offset plus one */
};

struct eh_writer *eh_writer_create(uint64_t address)
{
    struct eh_writer *writer = g_new0(struct eh_writer, 1);
    writer->address = address;
    writer->bytes = g_byte_array_new();
    writer->index = g_array_new(false, false, sizeof(struct index_row));
    return writer;
}

void eh_writer_destroy(struct eh_writer *writer)
{
    g_byte_array_unref(writer->bytes);
    g_array_unref(writer->index);
    id_table_clear(&writer->commons);
    g_free(writer);
}

static void put_pointer(struct eh_writer *writer, uint64_t pointer)
{
    uint64_t here = writer->address + writer->bytes->len;
    bytes_put_unsigned(writer->bytes, pointer ? pointer - here : 0, 4);
}

static void end_record(GByteArray *bytes, size_t start, struct cursor program)
{
    g_byte_array_append(bytes, program.next, cursor_left(&program));
    bytes_put_unsigned(bytes, DW_CFA_nop, -bytes->len % 4);
    uint32_t length = bytes->len - start - sizeof length;
    memcpy(bytes->data + start, &length, sizeof length);
}

static bool has_tables(const struct eh_common *common)
{
    return common->table_encoding != DW_EH_PE_omit;
}

static void put_common(struct eh_writer *writer, const struct eh_common *common)
{
    GByteArray *bytes = writer->bytes;
    size_t start = bytes->len;
    g_autofree char *letters = g_strconcat("z", common->personality ? "P" : "",
                                           has_tables(common) ? "LR" : "R", common->marks, NULL);
    eh_common_put_head(bytes, common, letters);
    bytes_put_uleb(bytes, (common->personality ? 5 : 0) + has_tables(common) + 1);
    if (common->personality) {
        uint8_t indirection = common->personality_is_indirect ? DW_EH_PE_indirect : 0;
        bytes_put_unsigned(bytes, RELATIVE | indirection, 1);
        put_pointer(writer, common->personality);
    }
    if (has_tables(common))
        bytes_put_unsigned(bytes, RELATIVE, 1);
    bytes_put_unsigned(bytes, RELATIVE, 1);
    end_record(bytes, start, common->program);
}

void eh_writer_add(struct eh_writer *writer, const struct eh_entry *entry)
{
    GByteArray *bytes = writer->bytes;
    uint32_t *common = id_table_slot(&writer->commons, (uintptr_t)entry->common, 0);
    if (!*common) {
        *common = bytes->len + 1;
        put_common(writer, entry->common);
    }
    size_t start = bytes->len;
    struct index_row row = {entry->start, writer->address + start};
    g_array_append_val(writer->index, row);
    bytes_put_unsigned(bytes, 0, 4);
    bytes_put_unsigned(bytes, bytes->len - (*common - 1), 4);
    put_pointer(writer, entry->start);
    bytes_put_unsigned(bytes, entry->end - entry->start, 4);
    bytes_put_uleb(bytes, has_tables(entry->common) ? 4 : 0);
    if (has_tables(entry->common))
        put_pointer(writer, entry->exception_table);
    end_record(bytes, start, entry->program);
}

void eh_writer_put_frames(const struct eh_writer *writer, GByteArray *bytes)
{
    g_byte_array_append(bytes, writer->bytes->data, writer->bytes->len);
    bytes_put_unsigned(bytes, 0, 4);
}

static int compare_rows(const void *a, const void *b)
{
    const struct index_row *left = a, *right = b;
    return COMPARE(left->start, right->start);
}

void eh_writer_put_index(struct eh_writer *writer, uint64_t address, GByteArray *bytes)
{
    static const uint8_t header[] = {1, RELATIVE, DW_EH_PE_udata4,
                                     DW_EH_PE_datarel | DW_EH_PE_sdata4};
    g_byte_array_append(bytes, header, sizeof header);
    bytes_put_unsigned(bytes, writer->address - (address + sizeof header), 4);
    bytes_put_unsigned(bytes, writer->index->len, 4);
    g_array_sort(writer->index, compare_rows);
    for (size_t i = 0; i < writer->index->len; i++) {
        const struct index_row *row = &g_array_index(writer->index, struct index_row, i);
        bytes_put_unsigned(bytes, row->start - address, 4);
        bytes_put_unsigned(bytes, row->entry - address, 4);
    }
}
