#include "cli/output/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define STAND_IN ".stand-in"

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
static _Atomic int stop_signal;

static void request_stop(int number)
{
    stop_signal = number;
}

bool cli_stop_requested(void)
{
    return stop_signal != 0;
}

/* The handler runs once, so a second signal ends a command that is stuck. */
static void handle_stop_signals(void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_RESTART}, old;
    for (size_t i = 0; i < CLI_COUNT(stop_signals); i++)
        if (sigaction(stop_signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(stop_signals[i], &action, NULL);
}

static bool make_folders(cli_staging *staging)
{
    char *path = staging->folder;
    bool made = false;
    for (size_t end = 1, length = strlen(path); end <= length; end++) {
        char next = path[end];
        if (next && next != '/') continue;
        path[end] = '\0';
        bool exists = access(path, F_OK) == 0;
        bool failed = !exists && mkdir(path, 0777) != 0 && errno != EEXIST;
        path[end] = next;
        if (failed) return false;
        made |= !exists;
        if (!made) staging->existing = end;
    }
    return true;
}

/* Those that still hold something stay. */
static void remove_made_folders(cli_staging *staging)
{
    char *path = staging->folder;
    for (size_t end = strlen(path); end > staging->existing; end--) {
        if (path[end] && path[end] != '/') continue;
        path[end] = '\0';
        rmdir(path);
    }
}

/* Returns a descriptor that holds the folder's lock, or -1. */
static int lock_folder(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 || flock(folder, LOCK_EX | LOCK_NB) == 0) return folder;
    close(folder);
    return -1;
}

/* A hidden folder with files but no lock was left by a command that was killed. An empty one may
 * be about to get its lock. */
static void remove_if_abandoned(const char *path)
{
    int lock = lock_folder(path);
    DIR *listing = lock < 0 ? NULL : fdopendir(lock);
    if (!listing) {
        if (lock >= 0) close(lock);
        return;
    }
    bool had_files = false;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        had_files |= unlinkat(lock, entry->d_name, 0) == 0;
    if (had_files) rmdir(path);
    closedir(listing);
}

static void remove_abandoned(const char *folder, const char *prefix)
{
    DIR *listing = opendir(folder);
    if (!listing) return;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0 ||
            strlen(entry->d_name) != strlen(prefix) + strlen("XXXXXX"))
            continue;
        char *path = cli_format("%s/%s", folder, entry->d_name);
        remove_if_abandoned(path);
        free(path);
    }
    closedir(listing);
}

static cli_exit make_hidden_folder(cli_staging *staging, const char *prefix)
{
    char *hidden = cli_format("%s/%sXXXXXX", staging->folder, prefix);
    if (!mkdtemp(hidden)) {
        cli_exit result = cli_fail_errno(staging->folder, "write in the folder");
        free(hidden);
        return result;
    }
    staging->hidden = hidden;
    /* Where there are no locks, nobody can take it for abandoned either. */
    staging->lock = open(hidden, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(staging->lock, LOCK_EX);
    return CLI_OK;
}

cli_exit cli_staging_open(cli_staging *staging, const char *folder)
{
    *staging = (cli_staging){.folder = cli_format("%s", folder), .lock = -1};
    handle_stop_signals(request_stop);
    if (strstr(folder, "://"))
        return cli_fail(CLI_BAD_USAGE, "only local files can be written; upload them afterwards");
    if (!make_folders(staging)) return cli_fail_errno(folder, "make the folder");
    /* A lock on a shared file system may not be seen from other machines. */
    char machine[65] = "";
    gethostname(machine, sizeof machine - 1);
    char *prefix = cli_format(".headrace-%.*s-", (int)strcspn(machine, "/"), machine);
    remove_abandoned(folder, prefix);
    cli_exit result = make_hidden_folder(staging, prefix);
    free(prefix);
    return result;
}

cli_exit cli_staging_fail_with(const cli_staging *staging, hr_error err)
{
    char *at = strstr(err.message, staging->hidden);
    if (at) {
        const char *rest = at + strlen(staging->hidden);
        memmove(at + strlen(staging->folder), rest, strlen(rest) + 1);
    }
    return cli_fail_with(&err);
}

char *cli_staging_add(cli_staging *staging, const char *name)
{
    staging->names = cli_need(reallocarray(staging->names, staging->count + 1, sizeof(char *)));
    staging->names[staging->count++] = cli_format("%s", name);
    return cli_format("%s/%s", staging->hidden, name);
}

bool cli_staging_has(const cli_staging *staging, const char *name)
{
    for (size_t i = 0; i < staging->count; i++)
        if (strcmp(staging->names[i], name) == 0) return true;
    return false;
}

static int move(const char *from, const char *to, bool overwrite)
{
    if (overwrite) return rename(from, to);
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return 0;
    if (errno != EINVAL && errno != ENOSYS) return -1;
    /* Network file systems lack that flag. */
    if (access(to, F_OK) != 0) return rename(from, to);
    errno = EEXIST;
    return -1;
}

static cli_exit give_name(cli_staging *staging, const char *staged, const char *name,
                          bool overwrite)
{
    char *from = cli_format("%s/%s", staging->hidden, staged);
    char *to = cli_format("%s/%s", staging->folder, name);
    cli_exit result = move(from, to, overwrite) == 0 ? CLI_OK : cli_fail_errno(to, "write");
    if (result) unlink(from);
    if (!result) staging->existing = strlen(staging->folder);
    free(from);
    free(to);
    return result;
}

cli_exit cli_staging_stand_in(cli_staging *staging, const char *text, bool overwrite)
{
    if (cli_stop_requested()) return CLI_BAD_DATA;
    char *path = cli_format("%s/" STAND_IN, staging->hidden);
    FILE *file = fopen(path, "we");
    if (file) fputs(text, file);
    cli_exit result = file && cli_close_synced(file) ? CLI_OK : cli_fail_errno(path, "write");
    if (result) unlink(path);
    free(path);
    if (!result) result = give_name(staging, STAND_IN, staging->names[0], overwrite);
    staging->has_stand_in = !result;
    return result;
}

cli_exit cli_staging_commit(cli_staging *staging, bool overwrite)
{
    cli_exit result = cli_stop_requested() && !staging->has_stand_in ? CLI_BAD_DATA : CLI_OK;
    for (size_t i = staging->count; i-- && !result;)
        result = give_name(staging, staging->names[i], staging->names[i],
                           overwrite || (!i && staging->has_stand_in));
    return result;
}

void cli_staging_close(cli_staging *staging)
{
    if (!staging->folder) return;
    for (size_t i = 0; i < staging->count; i++) {
        char *path = cli_format("%s/%s", staging->hidden, staging->names[i]);
        unlink(path);
        free(path);
        free(staging->names[i]);
    }
    if (staging->hidden) rmdir(staging->hidden);
    if (staging->lock >= 0) close(staging->lock);
    remove_made_folders(staging);
    free(staging->names);
    free(staging->hidden);
    free(staging->folder);
    *staging = (cli_staging){0};
    handle_stop_signals(SIG_DFL);
    if (stop_signal) raise(stop_signal);
}

char *cli_split_path(const char *path, const char **name)
{
    const char *slash = strrchr(path, '/');
    *name = slash ? slash + 1 : path;
    return slash ? cli_format("%.*s", (int)CLI_MAX(slash - path, 1), path) : cli_format(".");
}

bool cli_close_synced(FILE *file)
{
    bool written = fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
    int reason = errno;
    bool closed = fclose(file) == 0;
    if (!written) errno = reason;
    return written && closed;
}
