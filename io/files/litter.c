#include "io/files/litter.h"

#include "io/files/paths.h"

#include "core/base/error.h"

#include <string.h>
#include <strings.h>

static const char *const names[] = {
    /* Windows and its viewers */
    "Thumbs.db", "thumbs.db", "ehthumbs.db", "ehthumbs_vista.db", "desktop.ini", "Desktop.ini",
    "$RECYCLE.BIN", "$Recycle.Bin", "RECYCLER", "System Volume Information", "FOUND.000",
    "Picasa.ini", "ZbThumbnail.info", "_vti_cnf",
    /* macOS, Linux and Android */
    "__MACOSX", "Icon\r", "Network Trash Folder", "Temporary Items", "lost+found", "LOST.DIR",
    /* Synology, QNAP and NetApp */
    "@eaDir", "@tmp", "@sharebin", "#recycle", "#snapshot", "@Recycle", "@Recently-Snapshot",
    "@__thumb", "@Transcode", "~snapshot",
    /* Python, Hadoop and Spark */
    "__pycache__", "_SUCCESS", "_temporary"};
/* Hidden files, Office's locks, and Databricks' markers. */
static const char *const prefixes[] = {".", "~$", "_started_", "_committed_"};
/* Streams of NTFS and Synology that became files, and Hadoop's stand-ins for folders on S3. */
static const char *const suffixes[] = {"Zone.Identifier", ":encryptable", "@SynoEAStream",
                                       "@SynoResource", "_$folder$"};

/* This sees each of a million names, so a single byte is compared first. */
bool hr_is_litter(const char *name)
{
    size_t size = strlen(name);
    for (size_t i = 0; i < HR_COUNT(names); i++)
        if (name[0] == names[i][0] && strcmp(name, names[i]) == 0) return true;
    for (size_t i = 0; i < HR_COUNT(prefixes); i++)
        if (name[0] == prefixes[i][0] && strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    for (size_t i = 0; i < HR_COUNT(suffixes); i++) {
        size_t length = strlen(suffixes[i]);
        const char *end = name + size - HR_MIN(size, length);
        if (end[0] == suffixes[i][0] && strcmp(end, suffixes[i]) == 0) return true;
    }
    return false;
}

bool hr_leaves_out_litter(const char *name, hr_corrections *corrections)
{
    /* Frozen: with hidden names, all that the first release left out. */
    static const char *const first[] = {"Thumbs.db", "thumbs.db", "desktop.ini", "Desktop.ini",
                                        "__MACOSX",  "_SUCCESS",  "lost+found",  "$RECYCLE.BIN"};
    if (!hr_is_litter(name)) return false;
    for (size_t i = 0; i < HR_COUNT(first); i++)
        if (strcmp(name, first[i]) == 0) return true;
    return name[0] == '.' || hr_correct(corrections, HR_CORRECTS_LITTER);
}

/* Frozen: these decide which of a folder's files are read. */
static const struct documentation {
    const char *name;
    bool is_prefix, any_case;
} documentation[] = {
    {"README", .is_prefix = true, .any_case = true},
    {"LICENSE", .is_prefix = true},
    {"SOURCES.md", .is_prefix = false},
};

bool hr_is_documentation(const char *path)
{
    const char *name = hr_base_name(path);
    for (size_t i = 0; i < HR_COUNT(documentation); i++) {
        const struct documentation *row = &documentation[i];
        size_t size = strlen(row->name) + (row->is_prefix ? 0 : 1);
        int order =
            row->any_case ? strncasecmp(name, row->name, size) : strncmp(name, row->name, size);
        if (order == 0) return true;
    }
    return false;
}
