/* Finds a file's index, or makes it while decoding. */
#include "parsers/image/jpeg/progressive.h"

#include "io/store/seek_file.h"
#include "parsers/image/jpeg/bookkeeping.h"
#include "parsers/image/jpeg/progressive/rows.h"

typedef struct opened {
    hr_jpeg_kernels kernels;
    hr_checkpoint_layout layout;
    hr_rows_job job; /* without a layout if the file is too small to be worth an index */
} opened;

static hr_jpeg_result open_file(opened *o, hr_bytes file, hr_cpu_flags cpu, hr_arena *arena)
{
    hr_jpeg_kernels_init(&o->kernels, cpu);
    hr_script *script;
    hr_jpeg_result result = hr_script_open(file, &o->kernels, arena, &script);
    if (result) return result;
    o->job = (hr_rows_job){.script = script, .kernels = &o->kernels};
    int spacing = hr_checkpoint_spacing(script, file.size);
    if (spacing) {
        hr_checkpoint_layout_init(&o->layout, script, spacing);
        o->job.layout = &o->layout;
    }
    return HR_JPEG_OK;
}

static hr_seek_entry entry_for(const hr_checkpoint_layout *layout, const uint64_t *words)
{
    return (hr_seek_entry){HR_PROGRESSIVE_ENTRY | (uint32_t)layout->spacing,
                           (uint32_t)layout->word_count, words};
}

static hr_jpeg_result decode_and_index(hr_rows_job job, hr_arena *arena, hr_seek_entry *entry)
{
    job.made = hr_arena_calloc(arena, job.layout->word_count, sizeof *job.made);
    *entry = entry_for(job.layout, job.made);
    return job.made ? hr_decode_rows(&job, arena) : HR_JPEG_NO_MEMORY;
}

static hr_jpeg_result decode(const hr_decode_request *request, hr_rows_job job,
                             hr_jpeg_route *route)
{
    const hr_jpeg_seeking *seeking = request->seeking;
    if (!job.layout || !seeking || !seeking->store) return hr_decode_rows(&job, request->arena);

    hr_seek_key key = {request->id, hr_seek_hash(request->file)};
    hr_seek_entry entry, wanted = entry_for(job.layout, NULL);
    if (!hr_seek_store_find(seeking->store, key, wanted.count, request->arena, &entry))
        return HR_JPEG_NO_MEMORY;
    if (entry.parameter == wanted.parameter && entry.count == wanted.count) {
        *route = HR_JPEG_INDEXED;
        job.known = entry.words;
        return hr_decode_rows(&job, request->arena);
    }

    hr_jpeg_result result = decode_and_index(job, request->arena, &entry);
    return result ? result : hr_jpeg_keep_index(seeking, key, entry);
}

hr_jpeg_result hr_progressive_read(const hr_decode_request *request, int factor, hr_render *render)
{
    opened o;
    hr_jpeg_route route = HR_JPEG_SCANNED;
    hr_jpeg_result result = open_file(&o, request->file, request->cpu, request->arena);
    o.job.render = render;
    o.job.factor = factor;
    if (!result) result = decode(request, o.job, &route);
    hr_jpeg_count_route(request->seeking, result, route);
    return result;
}

hr_jpeg_result hr_progressive_index(hr_bytes file, hr_cpu_flags cpu, hr_arena *arena,
                                    hr_seek_entry *entry)
{
    opened o;
    hr_jpeg_result result = open_file(&o, file, cpu, arena);
    if (result) return result;
    return o.job.layout ? decode_and_index(o.job, arena, entry) : HR_JPEG_DECLINED;
}
