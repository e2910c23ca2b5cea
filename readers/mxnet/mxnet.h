/* MXNet's .rec: what its two sources share. A record is one piece, or several between which the
 * writer dropped the magic number. */
#pragma once

#include "readers/framed/framed.h"

#define HR_MXNET_MAGIC "\x0A\x23\xD7\xCE"
#define HR_PIECE_HEADER 8

typedef struct hr_mxnet {
    hr_framed framed;
    int label; /* an option */
    hr_field fields[2];
    hr_buf entries; /* of the indexes, if the source is made of those */
} hr_mxnet;

/* The length of the record that `bytes` start with. If they hold only a part of it, some length
 * above their size. 0 if they start with no record. */
uint64_t hr_mxnet_length(hr_bytes bytes);
/* Sets the fields from a whole record. */
hr_status hr_mxnet_unpack(const hr_mxnet *source, hr_bytes record, hr_sample *sample, int slot,
                          hr_error *err);

/* Opens the .idx files of the request as an addressable source. */
hr_status hr_mxnet_open_indexed(hr_mxnet *source, const hr_source_request *request, hr_error *err);
/* One of its records, whole, in `arena`. */
hr_status hr_mxnet_fetch(const hr_mxnet *source, int64_t index, hr_arena *arena, hr_bytes *record,
                         hr_error *err);
