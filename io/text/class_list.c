#include "io/text/class_list.h"

#include "core/base/buf.h"
#include "core/base/sorting.h"

#include <stdlib.h>

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Cuts the text in place. A blank line between names would shift the labels after it. */
static hr_status split_lines(char *text, const char *path, hr_buf *names, hr_error *err)
{
    for (size_t line = 1, blank_line = 0; *text; line++) {
        char *start = text + strspn(text, " \t"), *end = start + strcspn(start, "\r\n");
        text = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
        while (end > start && is_blank(end[-1])) end--;
        if (end == start) {
            if (!blank_line && names->size) blank_line = line;
            continue;
        }
        if (blank_line)
            return hr_fail(err, HR_EINVAL, "%s:%zu: a blank line among the class names", path,
                           blank_line);
        *end = '\0';
        if (!hr_buf_append(names, &start, sizeof start)) return hr_no_memory(err);
    }
    return names->size ? HR_OK : hr_fail(err, HR_EINVAL, "%s: there are no class names", path);
}

hr_status hr_class_list_parse(const char *path, hr_bytes content, hr_arena *arena,
                              hr_strings *classes, hr_error *err)
{
    if (content.size && memchr(content.data, 0, content.size))
        return hr_fail(err, HR_EINVAL, "%s: has a NUL; save the class names as UTF-8", path);
    char *text = hr_arena_strndup(arena, (const char *)content.data, content.size);
    if (!text) return hr_no_memory(err);
    hr_buf names = {0};
    hr_status rc = split_lines(text, path, &names, err);
    void *items = rc ? NULL : hr_arena_alloc(arena, names.size);
    if (items)
        *classes = (hr_strings){memcpy(items, names.data, names.size), HR_BUF_COUNT(names, char *)};
    hr_buf_free(&names);
    return rc || items ? rc : hr_no_memory(err);
}

hr_status hr_class_list_check(hr_strings classes, hr_arena *arena, hr_error *err)
{
    const char **sorted = hr_arena_calloc(arena, classes.count, sizeof *sorted);
    if (!sorted) return hr_no_memory(err);
    memcpy(sorted, classes.items, classes.count * sizeof *sorted);
    qsort(sorted, classes.count, sizeof *sorted, hr_compare_strings);
    for (size_t i = 1; i < classes.count; i++)
        if (strcmp(sorted[i - 1], sorted[i]) == 0)
            return hr_fail(err, HR_EINVAL, "%s is named twice",
                           hr_quote(sorted[i], strlen(sorted[i])).text);
    return HR_OK;
}
