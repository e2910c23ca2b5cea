/* Saves the library's picture of some batches. */
#pragma once

#include "cli/output/report.h"

/* The most samples that the library draws. */
#define CLI_SHEET_MOST 256

/* `flags` are those of hr_reader_draw(). */
cli_exit cli_draw_sheet(hr_reader *reader, hr_batch *const *batches, size_t count, unsigned flags,
                        const char *path);
