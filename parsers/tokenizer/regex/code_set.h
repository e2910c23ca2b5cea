/* Sets of code points, and the alphabet that tells all sets of a pattern apart. */
#pragma once

#include "core/base/buf.h"
#include "parsers/tokenizer/unicode/unicode.h"

/* Zeroed is empty. After running out of memory it is `broken`, and so is all that is made from it,
 * so that only the last result need be checked. */
typedef struct hr_code_set {
    hr_buf edges; /* of uint32_t, ascending: where its ranges begin and end, by turns */
    bool broken;
} hr_code_set;

void hr_code_set_free(hr_code_set *set);
void hr_code_set_add(hr_code_set *set, uint32_t first, uint32_t last);
void hr_code_set_add_edges(hr_code_set *set, const uint32_t *edges, size_t count);
/* Takes a bit for each hr_category. */
void hr_code_set_add_categories(hr_code_set *set, uint32_t categories);
/* These two free `other`. */
void hr_code_set_unite(hr_code_set *set, hr_code_set *other);
void hr_code_set_intersect(hr_code_set *set, hr_code_set *other);
void hr_code_set_invert(hr_code_set *set);
bool hr_code_set_has(const hr_code_set *set, uint32_t code);

/* Each ASCII character is its own symbol. All others share the symbols from 128 on, and two have
 * the same one if no set tells them apart. */
typedef struct hr_symbol_map {
    hr_buf runs;            /* of hr_unicode_run, from 128 on, whose values are symbols */
    uint32_t examples[256]; /* a character for each symbol */
    size_t size;
} hr_symbol_map;

/* False when out of memory. */
bool hr_symbol_map_init(hr_symbol_map *alphabet);
/* Parts the symbols that have characters both in and outside the set. */
hr_status hr_symbol_map_refine(hr_symbol_map *alphabet, const hr_code_set *set, hr_error *err);
