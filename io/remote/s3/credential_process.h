/* Running a profile's credential_process, and reading the keys that it prints. */
#pragma once

#include "core/base/buf.h"
#include "io/remote/s3/aws_config.h"

#include <time.h>

typedef struct hr_process_keys {
    hr_aws_keys keys;
    time_t expires; /* 0 for never */
} hr_process_keys;

/* Blocks until the command ends, `patience` nanoseconds pass, or `cancel_event` is readable.
 * Messages hold nothing of the command or of what it prints. */
hr_status hr_credential_process_run(const hr_aws_config *config, int64_t patience, int cancel_event,
                                    hr_process_keys *result, hr_error *err);

/* Appends the words of a command, each with a NUL. Quotes and backslashes are a shell's, but
 * nothing is expanded. */
hr_status hr_command_split(const char *command, hr_buf *words, hr_error *err);
/* HR_PAD readable bytes follow `output`. */
hr_status hr_process_keys_parse(hr_bytes output, hr_process_keys *result, hr_error *err);
