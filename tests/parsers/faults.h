#pragma once

#include <headrace/headrace.h>

/* Reads an epoch again and again, failing each allocation and then each read in turn. It must end
 * with that failure, or give the batches of an undisturbed run. */
void fail_each_call(const char *source, const char *chain);
/* The same with a reader that must be named. */
void fail_each_call_as(const char *source, const char *format, const char *chain);
/* The same with any options. It sets the threads and the batch's size. */
void fail_each_call_with(hr_reader_options options);
