/* The files of a pack: their names, and how they replace those of an earlier pack. */
#pragma once

#include "cli/output/staging.h"

#define CLI_CLASSES_SUFFIX ".classes"

typedef struct cli_pack_files {
    const char *folder;
    const char *stem;      /* the start of each name */
    const char *container; /* the shards' extension */
    bool are_tokens;       /* so an earlier .idx would be taken for a shard's */
    bool overwrite;
    bool has_earlier;
    cli_staging staging;
} cli_pack_files;

/* ".gz" or the like if a writer's options name a compression, else "". */
const char *cli_compression_suffix(const char *format);

/* Fails if an earlier pack is in the way, and may not be overwritten. */
cli_exit cli_pack_check_earlier(cli_pack_files *files);
/* Gives the staged files their names, and removes what is left of an earlier pack. */
cli_exit cli_pack_commit(cli_pack_files *files);
