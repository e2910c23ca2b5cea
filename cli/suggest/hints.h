/* What is particular to some readers and kinds of content. The others need no hints: they get the
 * suggestion that their records' bytes and types lead to. */
#pragma once

#include "cli/suggest/suggest.h"

/* Adds to a suggestion, given the first records. */
typedef void cli_hint_fn(cli_suggestion *suggestion, hr_reader_options options,
                         const cli_preview *records);

typedef struct cli_reader_hints {
    const char *reader;
    const char *content; /* what its records are */
    const char *chain;   /* that suits its tensors */
    const char *decoder; /* to try if the records suggest none */
    bool gives_lines;
    /* Unless it is named, a chain for text reads its own lines and not the files that they name. */
    bool needs_naming;
    cli_hint_fn *suggest_format; /* when the user has named none */
    cli_hint_fn *suggest_chain;  /* when the records have led to none */
} cli_reader_hints;

/* All is zero for a reader that has none. */
const cli_reader_hints *cli_hints_for_reader(const char *reader);
/* The reader that gives lines. */
const char *cli_reader_of_lines(void);
/* The reader that would give the source's files with their objects or transcripts, or a lone
 * recording, if the user has named none. `records` is what the source gives without it. NULL if
 * there is none. */
const char *cli_reader_of_annotations(hr_reader_options options, const cli_preview *records);
/* Says where a folder of images keeps files that are named as COCO's are. */
void cli_point_to_coco_files(hr_reader_options options);
/* For records of a kind that is no medium, it finds their decoder. For a medium, whose decoder is
 * in the chain already, it adds what makes batches, and gets that decoder's input. NULL if there is
 * none. */
cli_hint_fn *cli_hint_for_content(const hr_media_info *content);
/* The step that training on this medium would start with, or NULL. */
const char *cli_decoder_for_medium(const char *medium);

cli_hint_fn cli_suggest_for_audio, cli_suggest_for_fluid, cli_suggest_for_images,
    cli_suggest_for_npy, cli_suggest_stack, cli_suggest_tar_members;
