/* Exit statuses, and all that goes to stderr: failures, warnings and the progress bar. */
#pragma once

#include "cli/output/text.h"

typedef enum cli_exit { CLI_OK = 0, CLI_BAD_DATA = 1, CLI_BAD_USAGE = 2 } cli_exit;

/* Each prints one line. Control characters in it are escaped. */
CLI_PRINTF(1, 2) void cli_warn(const char *format, ...);
#define cli_fail(status, ...) (cli_warn(__VA_ARGS__), (status))
cli_exit cli_fail_with(const hr_error *err);
/* "<path>: cannot <action>: <errno's reason>" */
cli_exit cli_fail_errno(const char *path, const char *action);

/* Seconds, from an arbitrary start. */
double cli_now(void);

/* The bar shows only on a terminal, once work has gone on for a while. `fraction` is negative if
 * the total is unknown. */
void cli_progress(int64_t samples, double fraction);
void cli_progress_clear(void);
