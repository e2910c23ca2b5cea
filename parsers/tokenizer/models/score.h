/* Unigram's scores, as `tokenizers` reads them. */
#pragma once

#include "core/base/bytes.h"

/* Of a JSON number. False if it is not finite. About one in eight differs in its last bit from the
 * nearest double, and such a bit decides between two spellings whose scores add up alike. */
bool hr_score_parse(hr_bytes number, double *score);
