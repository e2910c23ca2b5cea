#include "io/files/litter.h"

#include "core/base/error.h"

#include <string.h>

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
