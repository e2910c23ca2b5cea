/* The decoder in progressive/, for progressive JPEGs that are otherwise ordinary, and whose scans
 * are undamaged and complete. It declines any other file. */
#pragma once

#include "parsers/image/jpeg/frame.h"
#include "parsers/image/jpeg/seeking.h"

/* Frozen: this bit of its parameter marks the index of a progressive file. */
#define HR_PROGRESSIVE_ENTRY 0x10000u

/* These two are like their namesakes in baseline.h. */
hr_jpeg_result hr_progressive_read(const hr_decode_request *request, int factor, hr_render *render);
hr_jpeg_result hr_progressive_index(hr_bytes file, hr_cpu_flags cpu, hr_arena *arena,
                                    hr_seek_entry *entry);
