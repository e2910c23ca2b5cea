#include "readers/files/box_notes.h"

#include "core/base/span.h"
#include "io/files/file.h"
#include "io/files/local.h"
#include "io/files/paths.h"
#include "io/files/url.h"

#include <limits.h>
#include <stdio.h>

#define IMAGES "images/"
#define MOST_LABEL_BYTES (256 << 10)
/* A class and a box. */
#define LEAST_NUMBERS 5

/* "set/labels/train/a.txt" for "set/images/train/a.jpg". */
static bool find_label_path(const char *image, char path[PATH_MAX])
{
    const char *images = NULL, *dot = strrchr(hr_base_name(image), '.');
    for (const char *at = image; (at = strstr(at, IMAGES)); at++)
        if (at == image || at[-1] == '/') images = at;
    if (!images || !dot) return false;
    const char *below = images + strlen(IMAGES);
    return snprintf(path, PATH_MAX, "%.*slabels/%.*s.txt", (int)(images - image), image,
                    (int)(dot - below), below) < PATH_MAX;
}

/* Such files may also hold captions, or one class each. */
static bool starts_with_object(hr_bytes text)
{
    size_t numbers = 0;
    for (size_t i = 0; i < text.size && text.data[i] != '\n'; i++) {
        if (hr_is_space(text.data[i])) continue;
        if (!text.data[i] || !strchr("0123456789.-e", text.data[i])) return false;
        numbers += !i || hr_is_space(text.data[i - 1]);
    }
    return numbers >= LEAST_NUMBERS && memchr(text.data, '.', text.size);
}

hr_status hr_note_unread_boxes(const hr_source_request *request, hr_error *err)
{
    const hr_filesystem *filesystem = request->settings->filesystem;
    const char *image = request->paths[0].path;
    char path[PATH_MAX];
    if (hr_is_url(image) || !find_label_path(image, path) ||
        !hr_local_allows(filesystem, HR_MAY_READ, path) || hr_path_size(filesystem, path) <= 0)
        return HR_OK;
    hr_buf text = {0};
    hr_status rc = hr_read_whole(filesystem, path, MOST_LABEL_BYTES, &text, NULL);
    if (!rc && starts_with_object((hr_bytes){text.data, text.size}) &&
        !hr_buf_printf(request->notes,
                       "%s looks like the boxes of an image, which are not read; give format=yolo "
                       "for them, or the format folder(labels=false) for the images alone\n",
                       path))
        rc = HR_ENOMEM;
    hr_buf_free(&text);
    return rc == HR_ENOMEM ? hr_no_memory(err) : HR_OK;
}
