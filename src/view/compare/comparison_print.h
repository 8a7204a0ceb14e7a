/* A comparison as text and as JSON. */
#pragma once

#include <jansson.h>

#include "view/compare/comparison.h"
#include "view/ink.h"

void comparison_print(const struct ink *ink, const struct comparison *comparison);
/* It takes `listing`, which may be NULL. */
void comparison_print_json(FILE *stream, const struct comparison *comparison, json_t *listing);

/* For web/baseline.js: the rows by the chosen measure, self or total, and then by the other. */
json_t *comparison_page_json(const struct comparison *comparison);

/* "parse: 1.20 s to 1.32 s, +10.0%, slower", on a line. */
void comparison_print_sentence(const struct ink *ink, const struct comparison *comparison,
                               const struct comparison_row *row);

#define COMPARISON_AMOUNT(comparison, amount) comparison_amount((char[32]){0}, comparison, amount)
const char *comparison_amount(char buffer[static 32], const struct comparison *comparison,
                              double amount);

/* "+10.0%", "new" or "gone". */
#define COMPARISON_CHANGE(row) comparison_change((char[32]){0}, row)
const char *comparison_change(char buffer[static 32], const struct comparison_row *row);

enum ink_style comparison_style(const struct comparison_row *row);
json_t *comparison_row_json(const struct comparison_row *row);
