/* Cutting a line at white space, into memory of the sample. */
#pragma once

#include "core/step/sample.h"
#include "parsers/text/scan.h"

/* Room for `most` spans, for a kernel to fill. */
static inline hr_status hr_span_room(hr_sample *sample, hr_bytes line, size_t most, hr_span **spans,
                                     hr_error *err)
{
    if (line.size >= UINT32_MAX) return hr_fail(err, HR_EDATA, "the text is longer than 4 GiB");
    *spans = hr_sample_scratch(sample, (most + HR_SPAN_SLACK) * sizeof **spans);
    return *spans ? HR_OK : hr_no_memory(err);
}

static inline hr_status hr_split_words(const hr_scan *scan, hr_sample *sample, hr_bytes line,
                                       hr_span **words, size_t *count, hr_error *err)
{
    hr_status status = hr_span_room(sample, line, line.size / 2 + 1, words, err);
    *count = status ? 0 : scan->words(line, *words);
    return status;
}
