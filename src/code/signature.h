/* A function's name with its parameter types, and the patterns that users give for either. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * `Shape::scale(double) const`, from a name that is mangled or that holds the parameters as text.
 * NULL if `linkage_name`, which may be NULL, tells none. The copies that a compiler makes of one
 * function have one signature.
 */
char *signature_of(const char *name, const char *linkage_name);

/* The length of a symbol without the suffixes of its parts and clones: `.cold`, `.isra.0`. */
size_t signature_stem_length(const char *name);

/* Whether the symbol is of such a part or clone, and so not where its function starts. */
bool signature_is_of_part(const char *symbol);

/* A name also matches itself, whatever signs it holds. */
bool signature_glob_matches(const char *pattern, const char *name);

/*
 * Whether the glob matches the name or, if it has a parenthesis, the signature, where spaces do not
 * count. A linkage name must be given in full. Either name may be NULL.
 */
bool signature_matches(const char *pattern, const char *name, const char *linkage_name);

/* A copy without spaces, which is how signatures are compared. */
char *signature_squeeze(const char *text);
