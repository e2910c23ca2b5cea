#include "cli/commands/pack_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Readers refuse a file that starts so. */
#define UNFINISHED "headrace: unfinished pack\n"

static const struct {
    const char *name, *suffix;
} compressions[] = {{"gzip", ".gz"}, {"zlib", ".zlib"}, {"zstd", ".zst"},
                    {"xz", ".xz"},   {"bzip2", ".bz2"}, {"lz4", ".lz4"}};

const char *cli_compression_suffix(const char *format)
{
    const char *suffix = "";
    for (size_t i = 0; i < CLI_COUNT(compressions); i++)
        if (strstr(format, compressions[i].name)) suffix = compressions[i].suffix;
    return suffix;
}

/* Whether a pack to the same prefix and container could have written this file. */
static bool is_output(const cli_pack_files *files, const char *name)
{
    size_t length = strlen(files->stem);
    if (strncmp(name, files->stem, length) != 0) return false;
    name += length;
    if (strcmp(name, CLI_CLASSES_SUFFIX) == 0) return true;
    size_t digits = *name == '-' ? strspn(name + 1, "0123456789") : 0;
    if (digits < 5 || name[1 + digits] != '.') return false;
    name += digits + 2;
    if (files->are_tokens && strcmp(name, "idx") == 0) return true;
    length = strlen(files->container);
    if (strncmp(name, files->container, length) != 0) return false;
    name += length;
    for (size_t i = 0; i < CLI_COUNT(compressions); i++)
        if (strcmp(name, compressions[i].suffix) == 0) return true;
    return !*name;
}

/* Calls `visit` for the files of an earlier pack that this one does not replace, until it fails.
 * They would be read as part of this one. */
static cli_exit visit_earlier_files(cli_pack_files *files,
                                    cli_exit (*visit)(cli_pack_files *files, const char *path))
{
    DIR *listing = opendir(files->folder);
    if (!listing) return CLI_OK;
    cli_exit result = CLI_OK;
    for (struct dirent *entry = readdir(listing); entry && !result; entry = readdir(listing)) {
        if (!is_output(files, entry->d_name) || cli_staging_has(&files->staging, entry->d_name))
            continue;
        char *path = cli_format("%s/%s", files->folder, entry->d_name);
        result = visit(files, path);
        free(path);
    }
    closedir(listing);
    return result;
}

/* What a killed pack left needs no --overwrite. */
static cli_exit notice_earlier(cli_pack_files *files, const char *path)
{
    files->has_earlier = true;
    char start[sizeof UNFINISHED] = "";
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return CLI_OK;
    files->overwrite |= read(file, start, sizeof start - 1) > 0 && strcmp(start, UNFINISHED) == 0;
    close(file);
    return CLI_OK;
}

static cli_exit refuse_earlier(cli_pack_files *files, const char *path)
{
    (void)files;
    return cli_fail(CLI_BAD_USAGE, "%s exists; --overwrite replaces that pack", path);
}

static cli_exit remove_earlier(cli_pack_files *files, const char *path)
{
    (void)files;
    if (unlink(path) != 0) return cli_fail_errno(path, "remove");
    cli_warn("removed %s, which an earlier pack left", path);
    const char *name = strrchr(path, '/') + 1;
    char *its_index = cli_format("%.*s.headrace/%s.record-index", (int)(name - path), path, name);
    unlink(its_index);
    free(its_index);
    return CLI_OK;
}

cli_exit cli_pack_check_earlier(cli_pack_files *files)
{
    if (files->overwrite) return CLI_OK;
    cli_exit result = visit_earlier_files(files, notice_earlier);
    return result || files->overwrite ? result : visit_earlier_files(files, refuse_earlier);
}

cli_exit cli_pack_commit(cli_pack_files *files)
{
    files->has_earlier = false;
    cli_exit result = files->overwrite ? visit_earlier_files(files, notice_earlier) : CLI_OK;
    if (files->staging.count > 1 || files->has_earlier)
        result = cli_staging_stand_in(&files->staging, UNFINISHED, files->overwrite);
    if (!result && files->has_earlier) result = visit_earlier_files(files, remove_earlier);
    return result ? result : cli_staging_commit(&files->staging, files->overwrite);
}
