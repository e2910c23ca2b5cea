/* Finds the `pattern` of Split and Replace, which is a string or a regular expression. */
#pragma once

#include "parsers/tokenizer/parts/config.h"
#include "parsers/tokenizer/patterns/pattern.h"

/* Threads share it. With only `literal` set, to a text that is not empty, it finds that. */
typedef struct hr_matcher {
    hr_bytes literal;
    hr_pattern known; /* if it has a `scan` */
    struct hr_regex *regex;
} hr_matcher;

/* One thread's memory, for one matcher. Zeroed is ready. */
typedef struct hr_matches {
    hr_buf spans; /* of hr_span, ascending; they may be empty */
    hr_buf symbols, offsets;
    struct hr_regex_memory *memory;
} hr_matches;

/* From the member `pattern` of `json`. */
hr_status hr_matcher_load(hr_matcher *matcher, const hr_json_token *json,
                          const hr_tokenizer_loading *loading, hr_error *err);
hr_status hr_matcher_compile(hr_matcher *matcher, hr_bytes regex,
                             const hr_tokenizer_loading *loading, hr_error *err);
/* Sets `found->spans` to all matches in the text. HR_EDATA if the pattern takes too many steps. */
hr_status hr_matcher_find(const hr_matcher *matcher, hr_bytes text, hr_matches *found,
                          hr_error *err);

void hr_matcher_free(void *state);
void hr_matches_free(const void *state, void *local);
void hr_matches_visit(void *local, void (*visit)(hr_buf *buffer));

/* For a component whose state starts with an hr_matcher, and whose local state is hr_matches. */
#define HR_MATCHING_COMPONENT(name, state_type)                                             \
    {                                                                                       \
        .type = (name), .state_size = sizeof(state_type), .local_size = sizeof(hr_matches), \
        .free_state = hr_matcher_free, .free_local = hr_matches_free,                       \
        .visit_buffers = hr_matches_visit                                                   \
    }
