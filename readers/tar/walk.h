/* Passing over the headers of a tar's members, without their content. */
#pragma once

#include "readers/common/inputs.h"
#include "readers/tar/header.h"

/* Start with `{.input = input, .window.read_bytes = N}`. In a plain file, `next` may be moved. */
typedef struct hr_tar_walk {
    const hr_input *input;
    int64_t offset, next; /* of the member last given, and of the one after it */
    hr_file_window window;
    hr_stream *stream; /* of a compressed file; the window's buffer then has what it gave last */
    bool ended;        /* the stream */
} hr_tar_walk;

/* The member lasts until the next call. HR_TAR_SHORT means that the file has ended. After damage,
 * the walk goes on with the next block. */
hr_status hr_tar_walk_next(hr_tar_walk *walk, hr_tar_member *member, hr_tar_result *result,
                           hr_error *err);
void hr_tar_walk_close(hr_tar_walk *walk);

/* One member of a plain file, likewise. */
hr_status hr_tar_read_at(hr_file_window *window, int64_t offset, hr_tar_member *member,
                         hr_tar_result *result, hr_error *err);
