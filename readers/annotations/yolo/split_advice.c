#include "readers/annotations/yolo/split_advice.h"

#include "io/files/local.h"
#include "io/files/paths.h"
#include "io/files/url.h"
#include "readers/annotations/yolo/description.h"

#include <limits.h>
#include <stdio.h>

/* `root` may be NULL, and starts at the folder of the YAML file unless it is absolute. */
static bool is_source(const hr_filesystem *filesystem, const char *yaml, const char *root,
                      const char *split, char path[PATH_MAX])
{
    if (*split == '/') root = NULL;
    int start = *(root ? root : split) == '/' ? 0 : (int)(hr_base_name(yaml) - yaml);
    int size = snprintf(path, PATH_MAX, "%.*s%s%s%s", start, yaml, root ? root : "",
                        root ? "/" : "", split);
    hr_path_kind kind = hr_has_extension(split, "txt") ? HR_REGULAR_FILE : HR_FOLDER;
    return size < PATH_MAX && hr_local_allows(filesystem, HR_MAY_READ, path) &&
           hr_local_kind(filesystem, path) == kind;
}

/* `path:` is often that of another machine, and Roboflow writes ../train for a folder beside the
 * file. */
static bool find_split(const hr_filesystem *filesystem, const hr_yolo_description *description,
                       const char *split, char path[PATH_MAX])
{
    const char *yaml = description->path, *root = description->root;
    if (!split || !description->names.count || hr_is_url(yaml)) return false;
    if (root && strcmp(root, ".") != 0 && is_source(filesystem, yaml, root, split, path))
        return true;
    if (strncmp(split, "../", 3) == 0 && is_source(filesystem, yaml, NULL, split + 3, path))
        return true;
    return is_source(filesystem, yaml, NULL, split, path);
}

hr_status hr_yolo_advise_splits(hr_source *source, const char *yaml, hr_error *err)
{
    hr_yolo_description description;
    hr_status rc = hr_yolo_describe(source, yaml, &description, err);
    if (rc) return rc;
    char train[PATH_MAX], val[PATH_MAX];
    bool has_train = find_split(source->filesystem, &description, description.train, train);
    bool has_val = find_split(source->filesystem, &description, description.val, val);
    hr_error_set(err, HR_EINVAL, "%s: the source of yolo is the folder of the images of one split",
                 yaml);
    if (!has_train && !has_val) {
        hr_error_append(err, ", such as images/train");
        return HR_EINVAL;
    }
    hr_error_append(err, "; give %s%s%s, with the format yolo(yaml=\"%s\")", has_train ? train : "",
                    has_train && has_val ? " or " : "", has_val ? val : "", yaml);
    return HR_EINVAL;
}
