/* Draws the images among some samples side by side, as a PNG file. */
#pragma once

#include "cli/output/report.h"

#define CLI_SHEET_MOST 256

/* Uses the first field that looks like images: [H,W], or that with 1, 3 or 4 channels before or
 * after it. uint8 is drawn as it is; other types are stretched to their range. */
cli_exit cli_draw_sheet(hr_batch *const *batches, size_t count, const char *path);
