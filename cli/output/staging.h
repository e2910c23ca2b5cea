/* Writing a set of files so that none has its name before all are complete. They are made in a
 * hidden folder beside their final place. While one is open, SIGINT, SIGTERM and SIGHUP only ask
 * the command to stop; closing it cleans up, and then lets the signal end the program. */
#pragma once

#include "cli/output/report.h"

/* Zeroed is closed. */
typedef struct cli_staging {
    char *folder, *hidden;
    int lock; /* on `hidden`, so that a later command can tell it from one that was abandoned */
    char **names;
    size_t count;
    size_t existing; /* the length of the part of `folder` that was there already */
    bool has_stand_in;
} cli_staging;

/* Makes `folder` and its parents if they are missing. Close it whether or not this succeeds. */
cli_exit cli_staging_open(cli_staging *staging, const char *folder);
/* The path to write for a file that will be `name` in the folder. The caller frees it. */
char *cli_staging_add(cli_staging *staging, const char *name);
bool cli_staging_has(const cli_staging *staging, const char *name);
/* Reports a failure to write a staged file, under the name that the file was to have. */
cli_exit cli_staging_fail_with(const cli_staging *staging, hr_error err);
/* Puts a file of `text` under the first file's name. Files get their names one by one, so that is
 * what shows a set whose commit was cut short. */
cli_exit cli_staging_stand_in(cli_staging *staging, const char *text, bool overwrite);
/* Gives every file its name, the first one last. */
cli_exit cli_staging_commit(cli_staging *staging, bool overwrite);
/* Removes all that was not committed. */
void cli_staging_close(cli_staging *staging);

bool cli_stop_requested(void);

/* Returns the folder that holds `path`, which the caller frees, and points `name` at the rest. */
char *cli_split_path(const char *path, const char **name);
/* Flushes a file to disk and closes it. False, with errno set, if any write to it failed. */
bool cli_close_synced(FILE *file);
