/* The command sees only the library's public headers, so the names and magics of the stored formats
 * stand here again. They are frozen, and the tests list files that the library has written. */
#include "cli/commands/cache_files.h"

#include "cli/output/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAGIC_SIZE 8
#define KEY_DIGITS 16
#define SIDE_FOLDER ".headrace"
#define TEMPORARY_PREFIX ".headrace-"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

typedef struct stored_kind {
    const char *name; /* also its files' extension, and its folder in the user's cache */
    char magic[MAGIC_SIZE + 1];
    /* How deep its files lie below that folder; 0 if it has none. */
    int depth;
} stored_kind;

static const stored_kind kinds[] = {
    {"record-index", "HRRECIDX", 1},
    {"jpeg-index", "HRJPEGIX", 2},
    {"cache", "HRCACHE", 0},
};

/* A folder that is being listed. */
typedef struct place {
    int descriptor;
    const char *path;
    const stored_kind *kind; /* that it is for in the user's cache; else NULL */
    int depth;               /* 1 if it holds files, and 2 if it holds folders of them */
} place;

static cli_inode inode_of(const struct stat *info)
{
    return (cli_inode){info->st_dev, info->st_ino};
}

static bool is_same(cli_inode a, cli_inode b)
{
    return a.device == b.device && a.number == b.number;
}

/* ---- Which files are ours ---- */

static bool is_key(const char *name)
{
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && !name[KEY_DIGITS];
}

/* A file has such a name while it is written, where the file system needs one. */
static bool is_temporary(const char *name)
{
    size_t size = strlen(TEMPORARY_PREFIX);
    return strncmp(name, TEMPORARY_PREFIX, size) == 0 && is_key(name + size);
}

static bool is_named_as(const stored_kind *kind, const place *folder, const char *name)
{
    const char *dot = strrchr(name, '.');
    return is_temporary(name) || (dot && strcmp(dot + 1, kind->name) == 0) ||
           (folder->kind == kind && is_key(name));
}

static bool starts_with_magic(const stored_kind *kind, const place *folder, const char *name)
{
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    /* This look must not count as a use. Only the file's owner may ask for that. */
    int file = openat(folder->descriptor, name, flags | O_NOATIME);
    if (file < 0 && errno == EPERM) file = openat(folder->descriptor, name, flags);
    if (file < 0) return false;
    char magic[MAGIC_SIZE];
    bool has_all = read(file, magic, sizeof magic) == MAGIC_SIZE;
    close(file);
    return has_all && memcmp(magic, kind->magic, sizeof magic) == 0;
}

static void add_if_ours(cli_cache_files *files, const stored_kind *kind, const place *folder,
                        const char *name)
{
    struct stat info, parent;
    if (!is_named_as(kind, folder, name) ||
        fstatat(folder->descriptor, name, &info, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(info.st_mode))
        return;
    bool may_be_written = is_temporary(name) && info.st_mtime > time(NULL) - CLI_DAY_SECONDS;
    if (may_be_written || !starts_with_magic(kind, folder, name) ||
        fstat(folder->descriptor, &parent) != 0)
        return;
    if (files->count == files->capacity) {
        files->capacity = CLI_MAX(2 * files->capacity, 16);
        files->items = cli_need(reallocarray(files->items, files->capacity, sizeof *files->items));
    }
    files->items[files->count++] =
        (cli_cache_file){.path = cli_format("%s/%s", folder->path, name),
                         .kind = is_temporary(name) ? "temporary" : kind->name,
                         .bytes = info.st_size,
                         .last_used = CLI_MAX(info.st_atime, info.st_mtime),
                         .inode = inode_of(&info),
                         .folder = inode_of(&parent)};
}

/* ---- Folders ---- */

static cli_exit list(cli_cache_files *files, const place *folder);

/* It is no failure if there is no such folder, or a link in its place. */
static cli_exit list_inner(cli_cache_files *files, const place *outer, const char *name,
                           const stored_kind *kind, int depth)
{
    char *path = cli_format("%s/%s", outer->path, name);
    place inner = {openat(outer->descriptor, name, FOLDER_FLAGS | O_NOFOLLOW), path, kind, depth};
    cli_exit result = CLI_OK;
    if (inner.descriptor >= 0) {
        result = list(files, &inner);
        close(inner.descriptor);
    } else if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
        result = cli_fail_errno(path, "list");
    }
    free(path);
    return result;
}

static cli_exit list(cli_cache_files *files, const place *folder)
{
    struct dirent **entries;
    int count = scandirat(folder->descriptor, ".", &entries, NULL, NULL);
    if (count < 0) return cli_fail_errno(folder->path, "list");
    cli_exit result = CLI_OK;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (folder->depth == 1)
            for (size_t k = 0; k < CLI_COUNT(kinds); k++)
                add_if_ours(files, &kinds[k], folder, name);
        else if (!result && is_key(name))
            result = list_inner(files, folder, name, folder->kind, folder->depth - 1);
        free(entries[i]);
    }
    free(entries);
    return result;
}

cli_exit cli_find_in_user_cache(cli_cache_files *files)
{
    const char *base = getenv("XDG_CACHE_HOME"), *below = "";
    if (!base || *base != '/') {
        base = getenv("HOME");
        below = "/.cache";
    }
    if (!base || *base != '/') return CLI_OK;
    char *path = cli_format("%s%s/headrace", base, below);
    place top = {.descriptor = open(path, FOLDER_FLAGS), .path = path};
    cli_exit result = CLI_OK;
    if (top.descriptor >= 0) {
        for (size_t k = 0; !result && k < CLI_COUNT(kinds); k++)
            if (kinds[k].depth)
                result = list_inner(files, &top, kinds[k].name, &kinds[k], kinds[k].depth);
        close(top.descriptor);
    } else if (errno != ENOENT) {
        result = cli_fail_errno(path, "list");
    }
    free(path);
    return result;
}

cli_exit cli_find_in_folder(cli_cache_files *files, const char *path)
{
    int descriptor = open(path, FOLDER_FLAGS);
    if (descriptor < 0) return cli_fail_errno(path, "list");
    size_t length = strlen(path);
    char *bare = cli_format("%.*s", (int)(length - (path[length - 1] == '/')), path);
    place folder = {.descriptor = descriptor, .path = bare, .depth = 1};
    cli_exit result = list(files, &folder);
    if (!result) result = list_inner(files, &folder, SIDE_FOLDER, NULL, 1);
    close(descriptor);
    free(bare);
    return result;
}

/* ---- The files that were found ---- */

static const char *name_of(const cli_cache_file *file)
{
    return strrchr(file->path, '/') + 1;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* 0 for one file that was found by two paths. */
static int by_last_use(const void *first, const void *second)
{
    const cli_cache_file *a = first, *b = second;
    int order = ORDER(a->last_used, b->last_used);
    if (!order) order = strcmp(name_of(a), name_of(b));
    if (!order) order = ORDER(a->folder.device, b->folder.device);
    return order ? order : ORDER(a->folder.number, b->folder.number);
}

void cli_cache_files_sort(cli_cache_files *files)
{
    if (!files->count) return;
    qsort(files->items, files->count, sizeof *files->items, by_last_use);
    size_t kept = 1;
    for (size_t i = 1; i < files->count; i++) {
        if (by_last_use(&files->items[kept - 1], &files->items[i]))
            files->items[kept++] = files->items[i];
        else
            free(files->items[i].path);
    }
    files->count = kept;
}

void cli_cache_files_free(cli_cache_files *files)
{
    for (size_t i = 0; i < files->count; i++) free(files->items[i].path);
    free(files->items);
}

static bool is_at(int folder, const char *name, cli_inode inode)
{
    struct stat info;
    return fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
           is_same(inode_of(&info), inode);
}

/* Only the name goes, so a reader keeps what it has open. Folders stay, since one that looks empty
 * may hold an index that is being written and has no name yet. */
cli_exit cli_cache_file_remove(cli_cache_file *file)
{
    const char *name;
    char *path = cli_split_path(file->path, &name);
    int folder = open(path, FOLDER_FLAGS);
    bool failed = folder < 0;
    if (!failed && is_at(folder, ".", file->folder) && is_at(folder, name, file->inode)) {
        failed = unlinkat(folder, name, 0) != 0;
        file->is_removed = !failed;
    }
    cli_exit result = failed && errno != ENOENT ? cli_fail_errno(file->path, "remove") : CLI_OK;
    if (folder >= 0) close(folder);
    free(path);
    return result;
}
