#include "pipeline/options/classes.h"

#include "io/files/local.h"
#include "io/text/class_list.h"
#include "io/text/encoding.h"

static bool names_a_file(const hr_filesystem *filesystem, const char *entry)
{
    hr_path_kind kind = hr_local_kind(filesystem, entry);
    size_t length = strlen(entry);
    /* A misspelt path should be reported as that, not taken for the one class. */
    return kind == HR_REGULAR_FILE || kind == HR_SPECIAL_FILE ||
           (length > 4 && strcmp(entry + length - 4, ".txt") == 0);
}

hr_status hr_classes_resolve(const hr_filesystem *filesystem, hr_strings *classes, hr_arena *arena,
                             hr_error *err)
{
    hr_status rc = HR_OK;
    if (classes->count == 1 && names_a_file(filesystem, classes->items[0])) {
        const char *path = classes->items[0];
        hr_buf content = {0};
        rc = hr_read_whole_text(filesystem, path, HR_MAX_CLASS_FILE_BYTES, &content, err);
        if (!rc)
            rc = hr_class_list_parse(path, (hr_bytes){content.data, content.size}, arena, classes,
                                     err);
        hr_buf_free(&content);
    }
    if (!rc && classes->count) rc = hr_class_list_check(*classes, arena, err);
    if (rc) hr_error_prefix(err, "classes");
    return rc;
}
