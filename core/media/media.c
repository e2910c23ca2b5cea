#include "core/media/media.h"

#include "core/base/error.h"
#include "core/options/options.h"

/* The header of a binary medium has a NUL within so many bytes, and text has none. */
#define BYTES_WITH_NUL 32

bool hr_media_has_magic(const hr_media_kind *kind, hr_bytes head)
{
    for (size_t i = 0; i < HR_COUNT(kind->magic) && kind->magic[i].size; i++) {
        const hr_magic *magic = &kind->magic[i];
        if (head.size < magic->offset + magic->size) return false;
        if (memcmp(head.data + magic->offset, magic->bytes, magic->size) != 0) return false;
    }
    return kind->magic[0].size > 0;
}

const hr_media_kind *hr_media_by_magic(const hr_media_kind *table, hr_bytes head)
{
    for (const hr_media_kind *kind = table; kind->name; kind++)
        if (hr_media_has_magic(kind, head)) return kind;
    return NULL;
}

const hr_media_kind *hr_media_of_record(const hr_media_kind *table, hr_bytes record)
{
    bool binary = record.size && memchr(record.data, 0, HR_MIN(record.size, BYTES_WITH_NUL));
    for (const hr_media_kind *kind = table; kind->name; kind++) {
        bool is_sure = kind->decoder && !kind->has_weak_magic;
        if ((is_sure || (kind->medium && binary)) && hr_media_has_magic(kind, record)) return kind;
    }
    for (const hr_media_kind *kind = table; kind->name; kind++)
        if (kind->fills_record && kind->fills_record(record)) return kind;
    return NULL;
}

bool hr_media_has_extension(const hr_media_kind *table, const char *extension)
{
    for (const hr_media_kind *kind = table; kind->name; kind++)
        if (kind->extensions && hr_choice_index(kind->extensions, extension) >= 0) return true;
    return false;
}
