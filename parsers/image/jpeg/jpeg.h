/* Our own decoders as one: that of baseline.h or of progressive.h, whichever the file needs. */
#pragma once

#include "parsers/image/jpeg/frame.h"
#include "parsers/image/jpeg/seeking.h"

hr_jpeg_result hr_own_jpeg_read(const hr_decode_request *request, int factor, hr_render *render);
hr_jpeg_result hr_own_jpeg_index(hr_bytes file, hr_cpu_flags cpu, hr_arena *arena,
                                 hr_seek_entry *entry);
