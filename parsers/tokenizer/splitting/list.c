#include "parsers/tokenizer/splitting/splitting.h"

const hr_pre_tokenizer *const hr_pre_tokenizers[] = {
    &hr_pre_tokenizer_bert,
    &hr_pre_tokenizer_byte_level,
    &hr_pre_tokenizer_delimiter,
    &hr_pre_tokenizer_digits,
    &hr_pre_tokenizer_fixed_length,
    &hr_pre_tokenizer_metaspace,
    &hr_pre_tokenizer_punctuation,
    &hr_pre_tokenizer_split,
    &hr_pre_tokenizer_whitespace,
    &hr_pre_tokenizer_whitespace_split,
    NULL,
};
