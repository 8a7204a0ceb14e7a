#include "export/html/block.h"

#include <string.h>
#include <zlib.h>

#include "base/binary/bytes.h"
#include "base/error.h"

enum {
    /* Higher levels take several times as long over columns of small numbers, and gain little. */
    DEFLATE_LEVEL = 4,
    DIGITS = 15, /* with more, 0.1 would be written as 0.10000000000000001 */
};

struct html_block *html_block_create(void)
{
    struct html_block *block = g_new(struct html_block, 1);
    block->head = json_pack("{s[]}", "columns");
    block->columns = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    return block;
}

void html_block_destroy(struct html_block *block)
{
    json_decref(block->head);
    g_ptr_array_unref(block->columns);
    g_free(block);
}

json_t *html_block_array(struct html_block *block, const char *name)
{
    json_object_set_new(block->head, name, json_array());
    return json_object_get(block->head, name);
}

GByteArray *html_block_column(struct html_block *block, const char *name)
{
    GByteArray *column = g_byte_array_new();
    json_array_append_new(json_object_get(block->head, "columns"), json_string(name));
    g_ptr_array_add(block->columns, column);
    return column;
}

void html_put_word(GByteArray *column, const char *word)
{
    g_byte_array_append(column, (const uint8_t *)word, strlen(word) + 1);
    column->data[column->len - 1] = '\n';
}

/* Four bytes as five characters from `(` up, with `~` for `<`; then how many bytes were padding. */
static void write_base85(const uint8_t *bytes, size_t size, FILE *stream)
{
    for (size_t at = 0; at < size; at += 4) {
        uint32_t word = 0;
        for (size_t i = 0; i < 4 && at + i < size; i++)
            word |= (uint32_t)bytes[at + i] << 8 * i;
        for (int i = 0; i < 5; i++, word /= 85) {
            int character = '(' + word % 85;
            putc_unlocked(character == '<' ? '~' : character, stream);
        }
    }
    fprintf(stream, "%zu", -size % 4);
}

bool html_block_write(const struct html_block *block, const char *id, FILE *stream, GError **error)
{
    g_autofree char *head = json_dumps(block->head, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS));
    if (!head)
        return error_set(error, "out of memory while writing the page");
    g_autoptr(GByteArray) plain = g_byte_array_new();
    bytes_put_counted(plain, head, strlen(head));
    for (size_t i = 0; i < block->columns->len; i++) {
        const GByteArray *column = block->columns->pdata[i];
        bytes_put_counted(plain, column->data, column->len);
    }

    uLongf size = compressBound(plain->len);
    g_autofree uint8_t *packed = g_malloc(size);
    int status = compress2(packed, &size, plain->data, plain->len, DEFLATE_LEVEL);
    if (status != Z_OK)
        return error_set(error, "cannot compress the page: %s", zError(status));
    fprintf(stream, "<script type=\"application/octet-stream\" id=\"%s\">", id);
    write_base85(packed, size, stream);
    fputs("</script>\n", stream);
    return true;
}
