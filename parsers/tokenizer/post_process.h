/* What happens to a text's ids at the end: truncation, the post-processor's tokens, and padding. */
#pragma once

#include "parsers/tokenizer/parts/vocabulary.h"

/* Of a stored padding, and of the post-processor's tokens. */
#define HR_MOST_EXTRA_IDS (1 << 20)

/* Zeroed changes nothing. */
typedef struct hr_post_process {
    hr_buf before, after; /* the post-processor's ids, as uint32_t */
    bool truncates, truncates_left;
    bool truncates_pairs_only; /* so a single text that is too long is bad */
    int64_t max_length;
    bool pads, pads_left, pads_fixed;
    int64_t pad_length, pad_multiple, pad_id;
    uint32_t id_limit; /* the largest id that it adds, plus one */
} hr_post_process;

/* `root` is the whole file, and `processors` its post-processors, flattened. */
hr_status hr_post_process_load(hr_post_process *post, const hr_json_token *root,
                               const hr_json_token *const *processors, size_t count, hr_error *err);
void hr_post_process_free(hr_post_process *post);

/* Keeps at most so many ids: the first, or the last if the file truncates on the left. */
void hr_post_process_keep(const hr_post_process *post, size_t most, hr_buf *ids);
/* The two flags are those of hr_encode_request. */
hr_status hr_post_process_apply(const hr_post_process *post, bool add_special,
                                bool use_stored_length, hr_buf *ids, hr_error *err);
