/* What `pack` knows of particular writers. */
#pragma once

#include "cli/output/text.h"

typedef struct cli_pack_writer {
    const char *name;
    bool compresses_inside; /* and not the whole file, so that it needs no suffix and can seek */
    bool names_fields;      /* even a lone one, so that no record is a sample's own bytes */
    /* Writes the chain that reads such samples back. NULL if none is needed, or known. */
    void (*read_back)(cli_text *chain, const hr_batch *batch);
    /* Of token files, which are named .bin: the type that is taken if uint16 is too narrow. */
    const char *wide_tokens;
    bool has_index; /* a .idx beside each shard, which states the type */
} cli_pack_writer;

/* The default for a NULL name. A writer that is not known here has all flags off. */
const cli_pack_writer *cli_pack_writer_named(const char *name);
