#include "cli/suggest/content.h"

#include <string.h>

#define TEXT_BYTES_SEEN 4096

const hr_media_info cli_binary_content = {.name = "binary data"};
const hr_media_info cli_text_content = {.name = "text"};

/* In any encoding that extends ASCII. */
static bool is_text(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < CLI_MIN(size, TEXT_BYTES_SEEN); i++)
        if (data[i] < '\t' || (data[i] > '\r' && data[i] < 0x1A)) return false;
    return true;
}

const hr_media_info *cli_content_of(const uint8_t *data, size_t size)
{
    const hr_media_info *known = hr_media_identify(data, size);
    if (known) return known;
    return is_text(data, size) ? &cli_text_content : &cli_binary_content;
}

static bool count_together(const hr_media_info *a, const hr_media_info *b)
{
    if (cli_is_encoded_media(a) && cli_is_encoded_media(b))
        return strcmp(a->decoder, b->decoder) == 0;
    return a == b;
}

const hr_media_info *cli_usual_content(const cli_preview *preview, const char *field)
{
    const hr_media_info *usual = &cli_binary_content;
    if (!preview->count || !cli_is_bytes(hr_batch_get(preview->samples[0], field))) return usual;
    const hr_media_info *seen[CLI_PREVIEW_RECORDS];
    const hr_media_info *decodable = NULL;
    int count = 0, most_votes = 0;
    for (int i = 0; i < preview->count; i++) {
        cli_sample sample = cli_preview_at(preview, i, field);
        if (!sample.count) continue;
        const hr_media_info *content = cli_content_of(sample.data, sample.count);
        if (cli_is_encoded_media(content)) decodable = content;
        seen[count++] = content;
        int votes = 0;
        for (int k = 0; k < count; k++) votes += count_together(content, seen[k]);
        /* A tie goes to media, and otherwise to what got there first. */
        if (votes > most_votes || (votes == most_votes && cli_is_encoded_media(content))) {
            usual = content;
            most_votes = votes;
        }
    }
    /* What is of no kind beside such files is junk, however much of it comes first. */
    bool gives_way = !usual->decoder && decodable &&
                     (!usual->medium || strcmp(usual->medium, decodable->medium) == 0);
    return gives_way ? decodable : usual;
}
