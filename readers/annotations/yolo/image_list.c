#include "readers/annotations/yolo/image_list.h"

#include "core/base/span.h"
#include "io/files/file.h"
#include "io/files/paths.h"
#include "io/files/url.h"
#include "io/manifest/named_path.h"
#include "io/text/encoding.h"

#include <limits.h>

/* Darknet's paths start one folder above the list, which lies in this one. */
#define DARKNET_FOLDER "data/"

typedef struct image_list {
    hr_source *source;
    const char *folder;
    size_t skipped; /* bytes of DARKNET_FOLDER; the first line decides */
    hr_buf *images; /* of hr_path */
} image_list;

static hr_status path_of(const image_list *list, hr_bytes line, size_t skipped, const char **path,
                         hr_error *err)
{
    if (!hr_starts_with(line, DARKNET_FOLDER, skipped)) skipped = 0;
    hr_bytes name = {line.data + skipped, line.size - skipped};
    char room[PATH_MAX];
    hr_status rc = hr_named_path(&(hr_path_rules){0}, list->folder, name, room, err);
    if (rc) return rc;
    if (hr_is_url(room)) return hr_url_name(list->source->filesystem, room, false, path, err);
    *path = hr_arena_strdup(&list->source->arena, room);
    return *path ? HR_OK : hr_no_memory(err);
}

static hr_status add_image(image_list *list, hr_bytes line, bool is_first, hr_error *err)
{
    hr_path image = {0};
    hr_status rc = path_of(list, line, list->skipped, &image.path, err);
    if (!rc && is_first && hr_starts_with(line, DARKNET_FOLDER, strlen(DARKNET_FOLDER)) &&
        hr_path_size(list->source->filesystem, image.path) < 0) {
        list->skipped = strlen(DARKNET_FOLDER);
        rc = path_of(list, line, list->skipped, &image.path, err);
    }
    if (rc) return rc;
    return hr_buf_append(list->images, &image, sizeof image) ? HR_OK : hr_no_memory(err);
}

static hr_status read_list(hr_source *source, const char *path, hr_buf *images, hr_error *err)
{
    image_list list = {.source = source, .images = images};
    list.folder = hr_arena_strndup(&source->arena, path, (size_t)(hr_base_name(path) - path));
    if (!list.folder) return hr_no_memory(err);
    hr_buf text = {0};
    size_t before = images->size;
    hr_status rc =
        hr_read_whole_text(source->filesystem, path, source->max_record_bytes, &text, err);
    for (size_t at = 0, end, number = 1; !rc && at < text.size; at = end + 1, number++) {
        for (end = at; end < text.size && text.data[end] != '\n';) end++;
        hr_bytes line = hr_trim((hr_bytes){text.data + at, end - at});
        if (line.size) rc = add_image(&list, line, images->size == before, err);
        if (rc == HR_EDATA) hr_error_prefix(err, "%s:%zu", path, number);
    }
    hr_buf_free(&text);
    if (rc || images->size > before) return rc;
    return hr_fail(err, HR_EDATA, "%s: lists no images", path);
}

hr_status hr_yolo_expand_lists(hr_source *source, hr_source_request *request, hr_error *err)
{
    for (size_t i = 0; i < request->path_count; i++)
        if (request->paths[i].below || !hr_has_extension(request->paths[i].path, "txt"))
            return HR_OK;
    hr_buf images = {0};
    hr_status rc = HR_OK;
    for (size_t i = 0; i < request->path_count && !rc; i++)
        rc = read_list(source, request->paths[i].path, &images, err);
    hr_path *kept = rc ? NULL : hr_arena_alloc(&source->arena, images.size);
    if (kept && images.data) {
        request->paths = memcpy(kept, images.data, images.size);
        request->path_count = HR_BUF_COUNT(images, hr_path);
    }
    hr_buf_free(&images);
    return rc || kept ? rc : hr_no_memory(err);
}
