#include "readers/common/idx_sidecar.h"

#include "core/base/span.h"
#include "io/files/file.h"
#include "io/files/paths.h"

#include <stdio.h>

static int stem_length(const char *path)
{
    const char *dot = strrchr(hr_base_name(path), '.');
    return (int)(dot ? (size_t)(dot - path) : strlen(path));
}

const char *hr_sidecar_path(const char *path, const char *extension, hr_arena *arena)
{
    return hr_arena_printf(arena, "%.*s.%s", stem_length(path), path, extension);
}

void hr_sidecar_name(const char *path, hr_bytes extension, char name[PATH_MAX])
{
    snprintf(name, PATH_MAX, "%.*s.%.*s", stem_length(path), path, (int)extension.size,
             (const char *)extension.data);
}

bool hr_sidecar_starts_with(const hr_filesystem *filesystem, const char *path,
                            const char *extension, const char *magic, size_t size)
{
    char sidecar[PATH_MAX], head[16];
    hr_sidecar_name(path, hr_text_bytes(extension), sidecar);
    hr_file *file;
    bool found = !hr_file_open(filesystem, sidecar, false, &file, NULL) &&
                 hr_file_size(file) >= (int64_t)size && !hr_file_read(file, 0, head, size, NULL) &&
                 !memcmp(head, magic, size);
    hr_file_close(file);
    return found;
}

hr_status hr_request_data_files(const hr_source_request *request, const char *extension,
                                hr_arena *arena, hr_source_request *result, hr_error *err)
{
    hr_path *paths = hr_arena_calloc(arena, request->path_count, sizeof *paths);
    if (!paths) return hr_no_memory(err);
    bool has_data = false;
    for (size_t i = 0; i < request->path_count; i++)
        has_data |= !hr_has_extension(request->paths[i].path, "idx");
    size_t count = 0;
    for (size_t i = 0; i < request->path_count; i++) {
        hr_path next = request->paths[i];
        if (!has_data) next.path = hr_sidecar_path(next.path, extension, arena);
        if (!next.path) return hr_no_memory(err);
        if (!has_data || !hr_has_extension(next.path, "idx")) paths[count++] = next;
    }
    *result = *request;
    result->paths = paths;
    result->path_count = count;
    return HR_OK;
}
