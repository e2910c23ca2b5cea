/* Telling what a run of bytes holds. */
#pragma once

#include "cli/suggest/preview.h"

typedef enum cli_content {
    CLI_BINARY,
    CLI_TEXT,
    CLI_JPEG,
    CLI_PNG,
    CLI_WEBP,
    CLI_FLUID_RECORD,
    CLI_PICKLE,
    CLI_CONTENT_COUNT
} cli_content;

cli_content cli_content_of(const uint8_t *data, size_t size);
/* What most samples hold in a field. Images of any kind count together. */
cli_content cli_usual_content(const cli_preview *preview, const char *field);
const char *cli_content_name(cli_content content);

static inline bool cli_is_image(cli_content content)
{
    return content == CLI_JPEG || content == CLI_PNG || content == CLI_WEBP;
}

/* The number of tensors in a Fluid record. */
uint32_t cli_fluid_tensor_count(const uint8_t *data);
