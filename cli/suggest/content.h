/* Telling what a run of bytes holds. */
#pragma once

#include "cli/suggest/preview.h"

/* What is of no kind that the library knows. */
extern const hr_media_info cli_binary_content, cli_text_content;

const hr_media_info *cli_content_of(const uint8_t *data, size_t size);
/* What most samples hold in a field. The kinds of media that one step decodes count together, and
 * a single such file outweighs all that is not of another medium. */
const hr_media_info *cli_usual_content(const cli_preview *preview, const char *field);

static inline bool cli_is_encoded_media(const hr_media_info *content)
{
    return content->medium && content->decoder;
}
