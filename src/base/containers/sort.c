#include "base/containers/sort.h"

#include <string.h>

void sort_if_needed(GArray *rows, GCompareDataFunc compare, void *context)
{
    size_t size = g_array_get_element_size(rows);
    for (size_t i = 1; i < rows->len; i++) {
        if (compare(rows->data + (i - 1) * size, rows->data + i * size, context) > 0) {
            g_array_sort_with_data(rows, compare, context);
            return;
        }
    }
}

/* Rows that beat the last of the best so far gather behind those, until it pays to sort again. */
void sort_first(GArray *rows, size_t count, GCompareDataFunc compare, void *context)
{
    if (count == 0 || count >= rows->len / 2) {
        g_array_sort_with_data(rows, compare, context);
        return;
    }
    size_t size = g_array_get_element_size(rows), gathered = count;
    g_autofree char *spare = g_malloc(size);
    g_qsort_with_data(rows->data, count, size, compare, context);
    for (size_t i = count; i < rows->len; i++) {
        char *row = rows->data + i * size, *place = rows->data + gathered * size;
        if (compare(row, rows->data + (count - 1) * size, context) >= 0)
            continue;
        memcpy(spare, place, size);
        memmove(place, row, size);
        memcpy(row, spare, size);
        if (++gathered == 2 * count) {
            g_qsort_with_data(rows->data, gathered, size, compare, context);
            gathered = count;
        }
    }
    g_qsort_with_data(rows->data, gathered, size, compare, context);
}
