#include "parsers/image/codecs/verdicts.h"

#include "core/step/parser.h"
#include "io/store/seek_file.h"

/* To have an entry is the verdict, so its one word says nothing. */
const hr_seek_kind hr_image_verdict_kind = {.article = "a", .noun = "verdict"};

hr_status hr_image_verdicts_bind(hr_binder *binder, hr_seek_store **verdicts, hr_error *err)
{
    /* A reader that is told to keep no JPEG indexes keeps nothing about other images either. */
    hr_status status = hr_bind_seek_store(binder, &hr_jpeg_seek_kind, verdicts, err);
    if (status || !*verdicts) return status;
    return hr_bind_seek_store(binder, &hr_image_verdict_kind, verdicts, err);
}

hr_image_verdict hr_image_verdict_find(const hr_decode_request *request)
{
    if (!request->verdicts || request->verify) return (hr_image_verdict){0};
    hr_seek_key key = {request->id, hr_seek_hash(request->file)};
    hr_seek_entry entry;
    bool is_good =
        hr_seek_store_find(request->verdicts, key, 1, request->arena, &entry) && entry.count;
    return (hr_image_verdict){is_good, request->verdicts, key};
}

hr_status hr_image_verdict_keep_good(const hr_image_verdict *verdict, hr_error *err)
{
    if (verdict->is_good || !verdict->store) return HR_OK;
    hr_seek_entry entry = {.count = 1, .words = &(uint64_t){0}};
    int64_t taken;
    return hr_seek_store_add(verdict->store, verdict->key, entry, &taken) ? HR_OK
                                                                          : hr_no_memory(err);
}
