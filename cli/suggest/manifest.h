/* Guessing that a table names files. */
#pragma once

#include "cli/suggest/suggest.h"

/* Whether the text ends as the name of an image, a recording or an array does. */
bool cli_is_media_name(const char *text);
/* Reads a table's cells as text. A table of text alone does not show `csv` whether it has a header,
 * but the names of files do. Returns the option that then says so, after a comma, or "". */
const char *cli_preview_cells(cli_preview *cells, hr_reader_options options);
/* Adds a read_file for each column of `rows` whose files are there, and returns whether it found
 * any. `rows` is what the decoder so far gives. */
bool cli_suggest_for_manifest(cli_suggestion *suggestion, hr_reader_options options,
                              const cli_preview *rows);
/* Whether the source may be a table that, read as a list of files, fails or loses columns. */
bool cli_is_more_than_list(hr_reader_options options, const cli_preview *records);
/* The manifest in a folder that is laid out as Hugging Face's or Common Voice's are, and how to
 * read it; or NULL. The caller frees both. */
char *cli_find_metadata(hr_reader_options options, cli_suggestion *suggestion);
