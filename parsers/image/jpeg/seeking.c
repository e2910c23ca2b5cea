#include "parsers/image/jpeg/seeking.h"

#include "core/step/parser.h"
#include "parsers/image/jpeg/jpeg.h"
#include "parsers/image/jpeg/progressive.h"

static bool recognises(hr_bytes file)
{
    return hr_starts_with(file, "\xFF\xD8", 2);
}

static hr_status make(hr_bytes file, hr_cpu_flags cpu, hr_arena *arena, hr_seek_entry *entry,
                      hr_error *err)
{
    hr_jpeg_result result = hr_own_jpeg_index(file, cpu, arena, entry);
    if (result == HR_JPEG_NO_MEMORY) return hr_no_memory(err);
    if (result == HR_JPEG_DECLINED) *entry = (hr_seek_entry){0};
    return HR_OK;
}

static uint64_t version_of(hr_seek_entry entry)
{
    return entry.parameter & HR_PROGRESSIVE_ENTRY ? 2 : 1;
}

/* Frozen: stored indexes are found and told apart by the suffix, the magic and the version. */
const hr_seek_kind hr_jpeg_seek_kind = {
    .article = "a",
    .noun = "JPEG index",
    .suffix = ".jpeg-index",
    .magic = "HRJPEGIX",
    .version = 2,
    .recognises = recognises,
    .make = make,
    .version_of = version_of,
};

hr_status hr_jpeg_bind(hr_binder *binder, const hr_jpeg_seeking **result, hr_error *err)
{
    static const char *const route_names[HR_JPEG_ROUTES] = {
        [HR_JPEG_INDEXED] = "jpegs_indexed",
        [HR_JPEG_SCANNED] = "jpegs_scanned",
        [HR_JPEG_LIBJPEG] = "jpegs_other",
    };
    hr_jpeg_seeking *seeking = hr_arena_alloc(hr_bind_arena(binder), sizeof *seeking);
    if (!seeking) return hr_no_memory(err);
    *result = seeking;
    hr_status status = hr_bind_seek_store(binder, &hr_jpeg_seek_kind, &seeking->store, err);
    for (int route = 0; !status && route < HR_JPEG_ROUTES; route++)
        status = hr_bind_counter(binder, route_names[route], &seeking->routes[route], err);
    if (status) return status;
    return hr_bind_counter(binder, "jpeg_index_bytes", &seeking->gathered_bytes, err);
}
