/* libsndfile, loaded on first use. It gets only files whose structure was checked here, since it
 * takes one that is cut off for a shorter one, and keeps its reasons in a variable that all threads
 * share. */
#pragma once

#include "parsers/audio/codec/recording.h"

#include <sndfile.h>

/* It must not be moved while it is open. */
typedef struct hr_sndfile {
    hr_bytes head, body; /* from the caller: the file is one after the other */
    SF_INFO info;
    int64_t next_frame;
    bool has_stopped;
    SNDFILE *handle;
    int64_t position;
} hr_sndfile;

/* May be called again, to start afresh. `name` is the format's, for messages. */
hr_status hr_sndfile_open(hr_sndfile *file, const char *name, hr_error *err);
/* Accepts one that is not open. */
void hr_sndfile_close(hr_sndfile *file);
bool hr_sndfile_seek(hr_sndfile *file, int64_t frame);
/* Decodes up to that frame, and keeps nothing. False if it does not get there. */
bool hr_sndfile_pass(hr_sndfile *file, int64_t frame);
/* Returns how many frames it wrote. */
int64_t hr_sndfile_read(hr_sndfile *file, float *out, int64_t count);
