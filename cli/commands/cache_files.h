/* Finds the indexes and caches that headrace has stored, and removes them. A file counts only if
 * both its name and its first bytes are ours. No link inside a folder is followed. */
#pragma once

#include "cli/output/report.h"

#include <sys/stat.h>
#include <time.h>

#define CLI_DAY_SECONDS 86400

typedef struct cli_inode {
    dev_t device;
    ino_t number;
} cli_inode;

typedef struct cli_cache_file {
    char *path;
    const char *kind;
    int64_t bytes;
    time_t last_used;
    cli_inode inode, folder;
    bool is_removed;
} cli_cache_file;

/* Zeroed is empty. */
typedef struct cli_cache_files {
    cli_cache_file *items;
    size_t count, capacity;
} cli_cache_files;

/* Adds the files of the user's cache folder, which need not exist. */
cli_exit cli_find_in_user_cache(cli_cache_files *files);
/* Adds those in a folder, and in its .headrace. */
cli_exit cli_find_in_folder(cli_cache_files *files, const char *path);
/* Puts the least recently used first, and drops what was found twice. */
void cli_cache_files_sort(cli_cache_files *files);
void cli_cache_files_free(cli_cache_files *files);

/* Leaves a file that has taken the place of the one that was found. */
cli_exit cli_cache_file_remove(cli_cache_file *file);
