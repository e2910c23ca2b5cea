/* A few characters on their way to a normal form, by the rules of Unicode 9. utf8proc has the
 * mappings, which Unicode never changes, and the traits say which characters that version knew. */
#pragma once

#include "core/base/buf.h"
#include "parsers/tokenizer/unicode/unicode.h"

typedef struct hr_segment_item {
    uint32_t code;
    uint8_t combining_class;
    /* How many of the text's characters it stands for: 0 for the later parts of a decomposition. */
    uint8_t share;
} hr_segment_item;

/* Zeroed is empty. It is the local state of the normalizers that use it. */
typedef struct hr_form_segment {
    hr_buf items, sorted;
} hr_form_segment;

/* These two are false when out of memory. */
bool hr_segment_decompose(hr_form_segment *segment, const hr_unicode *unicode, uint32_t code,
                          bool compatible);
bool hr_segment_order(hr_form_segment *segment);
void hr_segment_compose(hr_form_segment *segment, const hr_unicode *unicode);
/* How many items `tokenizers` takes to stem from the first `count` characters. */
size_t hr_segment_items_of(const hr_form_segment *segment, size_t count);

/* For an hr_tokenizer_component. */
void hr_segment_free(const void *state, void *local);
void hr_segment_visit(void *local, void (*visit)(hr_buf *buffer));
