#include "cli/output/content.h"

#include <string.h>

#define TEXT_BYTES_SEEN 4096
#define MOST_TENSORS 1024

static bool has_at(const uint8_t *data, size_t size, size_t at, const char *magic)
{
    return size >= at + strlen(magic) && memcmp(data + at, magic, strlen(magic)) == 0;
}

uint32_t cli_fluid_tensor_count(const uint8_t *data)
{
    uint32_t count;
    memcpy(&count, data, sizeof count);
    return count;
}

/* A count, then the first tensor's version, 0, and its small number of LoD levels. */
static bool is_fluid_record(const uint8_t *data, size_t size)
{
    static const uint8_t zeros[7];
    if (size < 26) return false;
    uint32_t count = cli_fluid_tensor_count(data);
    if (count < 1 || count > MOST_TENSORS) return false;
    if (memcmp(data + 4, zeros, 4) != 0 || data[8] > 4 || memcmp(data + 9, zeros, 7) != 0)
        return false;
    return data[8] ? data[16] % 8 == 0 : data[24] == 0x08;
}

/* From protocol 2 on, a pickle names its protocol. Older ones number their first objects: as
 * "p0" in lines of text, or as "q" and a byte. */
static bool is_pickle(const uint8_t *data, size_t size)
{
    if (size < 4 || data[size - 1] != '.') return false;
    if (data[0] == 0x80) return data[1] >= 2 && data[1] <= 5;
    return data[0] && strchr("(cSVILF]}", data[0]) &&
           (memmem(data, size, "\np0\n", 4) || memmem(data, size, "\np1\n", 4) ||
            memmem(data, size, "q\0", 2) || memmem(data, size, "q\1", 2) ||
            (size < 32 && data[size - 2] == '\n'));
}

/* In any encoding that extends ASCII. */
static bool is_text(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < CLI_MIN(size, TEXT_BYTES_SEEN); i++)
        if (data[i] < '\t' || (data[i] > '\r' && data[i] < 0x1A)) return false;
    return true;
}

cli_content cli_content_of(const uint8_t *data, size_t size)
{
    if (has_at(data, size, 0, "\xFF\xD8\xFF")) return CLI_JPEG;
    if (has_at(data, size, 0, "\x89PNG")) return CLI_PNG;
    if (has_at(data, size, 0, "RIFF") && has_at(data, size, 8, "WEBP")) return CLI_WEBP;
    if (is_fluid_record(data, size)) return CLI_FLUID_RECORD;
    if (is_pickle(data, size)) return CLI_PICKLE;
    return is_text(data, size) ? CLI_TEXT : CLI_BINARY;
}

cli_content cli_usual_content(const cli_preview *preview, const char *field)
{
    if (!preview->count || !cli_is_bytes(hr_batch_get(preview->samples[0], field)))
        return CLI_BINARY;
    int votes[CLI_CONTENT_COUNT] = {0}, images = 0;
    cli_content usual = CLI_BINARY, image = CLI_JPEG;
    for (int i = 0; i < preview->count; i++) {
        cli_sample sample = cli_preview_at(preview, i, field);
        if (!sample.count) continue;
        cli_content content = cli_content_of(sample.data, sample.count);
        if (++votes[content] > votes[usual]) usual = content;
        if (cli_is_image(content) && votes[content] > votes[image]) image = content;
        images += cli_is_image(content);
    }
    return images && images >= votes[usual] ? image : usual;
}

const char *cli_content_name(cli_content content)
{
    static const char *const names[CLI_CONTENT_COUNT] = {
        [CLI_BINARY] = "binary data",
        [CLI_TEXT] = "text",
        [CLI_JPEG] = "JPEG",
        [CLI_PNG] = "PNG",
        [CLI_WEBP] = "WebP",
        [CLI_FLUID_RECORD] = "Fluid tensors",
        [CLI_PICKLE] = "Python pickle",
    };
    return names[content];
}
