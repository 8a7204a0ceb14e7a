/* Stable sorts that do less than g_array_sort() where less will do. */
#pragma once

#include <glib.h>

/* For rows that are mostly in order already, which it then only looks at. */
void sort_if_needed(GArray *rows, GCompareDataFunc compare, void *context);

/* Puts the first `count` rows in their places, or all if that is 0. The rest follow in any order.
 */
void sort_first(GArray *rows, size_t count, GCompareDataFunc compare, void *context);
