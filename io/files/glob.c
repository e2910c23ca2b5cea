#include "io/files/glob.h"

#include "io/files/litter.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

bool hr_path_has_litter(const char *rest, hr_corrections *corrections)
{
    for (char part[PATH_MAX]; *rest; rest += *rest == '/') {
        size_t length = strcspn(rest, "/");
        *(char *)mempcpy(part, rest, length) = '\0';
        if (hr_leaves_out_litter(part, corrections)) return true;
        rest += length;
    }
    return false;
}

const char *hr_path_glob_match(const char *pattern, const char *key)
{
    const char *resume = NULL, *retry = NULL; /* after the last `**`, and where that may end next */
    while (*pattern) {
        char wanted[PATH_MAX], part[PATH_MAX];
        size_t wanted_length = strcspn(pattern, "/"), length = strcspn(key, "/");
        if (strncmp(pattern, "**/", 3) == 0 && pattern[3]) {
            pattern += 3;
            resume = pattern;
            retry = key;
            continue;
        }
        *(char *)mempcpy(wanted, pattern, wanted_length) = '\0';
        *(char *)mempcpy(part, key, length) = '\0';
        if ((key[length] || !pattern[wanted_length]) && fnmatch(wanted, part, 0) == 0) {
            pattern += wanted_length + (pattern[wanted_length] == '/');
            key += length + (key[length] == '/');
            continue;
        }
        const char *slash = retry ? strchr(retry, '/') : NULL;
        if (!slash) return NULL;
        retry = slash + 1;
        pattern = resume;
        key = retry;
    }
    return key;
}

bool hr_path_glob_takes(const hr_path_glob *glob, const char *url, size_t *below)
{
    size_t length = strlen(url), folder = glob->fixed;
    bool is_folder = !glob->text[glob->fixed];
    while (glob->text[folder - 1] != '/') folder--;
    *below = is_folder ? folder : 0;
    if (length >= PATH_MAX - 32 || url[length - 1] == '/' ||
        strncmp(url, glob->text, glob->fixed) != 0)
        return false;
    if (strcmp(url, glob->text) == 0) return true;
    if (hr_path_has_litter(url + folder, glob->corrections)) return false;
    const char *rest =
        is_folder ? url + folder : hr_path_glob_match(glob->text + folder, url + folder);
    if (rest && *rest) *below = (size_t)(rest - url);
    return rest != NULL;
}
