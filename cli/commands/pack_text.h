/* Packing text without a chain. A line is a record, but the first step of a chain may see others:
 * the elements of a JSON array, or a table's rows. */
#pragma once

#include "cli/common/cli.h"
#include "cli/output/values.h"

/* Zeroed does nothing. */
typedef struct cli_pack_text {
    bool is_lines;
    bool has_open_quote; /* some line may end within quotes */
    char *format;
} cli_pack_text;

/* Makes the options give the elements of JSON arrays, where the source is such. */
void cli_pack_text_prepare(cli_pack_text *text, hr_reader_options *options);
void cli_pack_text_see(cli_pack_text *text, cli_sample line);
/* After the last line: refuses a table whose rows were cut into lines. */
cli_exit cli_pack_text_check_rows(const cli_pack_text *text, hr_reader_options options);
/* Warns if the chain that suits the source does not read its shards. */
void cli_pack_text_check_shards(const cli_pack_text *text, hr_reader_options options,
                                const char *const *shards);
void cli_pack_text_free(cli_pack_text *text);
