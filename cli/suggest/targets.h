/* Guessing which fields are an image's boxes and mask, and the steps that make them follow it. */
#pragma once

#include "cli/suggest/suggest.h"

/* The number of the field that holds the encoded masks of another field's images, or -1. */
int cli_find_mask(const cli_preview *fields);
/* The chain ends with the image's decoder, and `images` is what it gives. Adds the steps for the
 * targets among those fields, and returns whether there are any. */
bool cli_suggest_following(cli_suggestion *suggestion, hr_reader_options options,
                           const cli_preview *images);
