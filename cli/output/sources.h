/* What each source of a mixture has given. Both print nothing for any other reader. */
#pragma once

#include <headrace/reader.h>

/* As the member "sources" of the open JSON object. */
void cli_json_sources(const hr_reader_stats *stats);
void cli_print_sources(const hr_reader_stats *stats);
