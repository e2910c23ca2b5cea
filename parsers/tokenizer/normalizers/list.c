#include "parsers/tokenizer/normalizers/normalizers.h"

const hr_normalizer *const hr_normalizers[] = {
    &hr_normalizer_bert,          &hr_normalizer_byte_level,
    &hr_normalizer_lowercase,     &hr_normalizer_nfc,
    &hr_normalizer_nfd,           &hr_normalizer_nfkc,
    &hr_normalizer_nfkd,          &hr_normalizer_nmt,
    &hr_normalizer_precompiled,   &hr_normalizer_prepend,
    &hr_normalizer_replace,       &hr_normalizer_strip,
    &hr_normalizer_strip_accents, NULL,
};
