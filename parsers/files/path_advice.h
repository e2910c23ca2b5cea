/* Advice for a decoder that was given the name of a file, or text that names files, in place of its
 * content. */
#pragma once

#include "core/step/parser.h"

/* Adds to the decoder's error, if `content` looks like that. */
void hr_advise_on_path(hr_bytes content, hr_error *err);
