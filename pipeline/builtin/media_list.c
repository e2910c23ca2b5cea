/* The table of all kinds of media: those that the steps declare, then those that nothing reads. */
#include "core/media/unread.h"
#include "pipeline/builtin/lists.h"
#include "pipeline/builtin/lookup.h"

#include <pthread.h>

/* A test shows that the kinds fit. */
#define MOST_KINDS 128

static pthread_once_t once = PTHREAD_ONCE_INIT;
static hr_media_kind kinds[MOST_KINDS + 1];
static hr_media_info infos[MOST_KINDS]; /* the public side of each */

static void add_kinds(const hr_media_kind *table, const char *decoder, size_t *count)
{
    for (const hr_media_kind *kind = table; kind->name && *count < MOST_KINDS; kind++) {
        kinds[*count] = *kind;
        kinds[*count].decoder = decoder;
        infos[*count] = (hr_media_info){kind->name, kind->medium, decoder};
        ++*count;
    }
}

static void gather_kinds(void)
{
    size_t count = 0;
    for (const hr_parser *const *parser = hr_parsers; *parser; parser++)
        if ((*parser)->decodes) add_kinds((*parser)->decodes, (*parser)->name, &count);
    add_kinds(hr_unread_kinds, NULL, &count);
}

const hr_media_kind *hr_media_kinds(void)
{
    pthread_once(&once, gather_kinds);
    return kinds;
}

const hr_media_info *hr_media_identify(const void *data, size_t size)
{
    const hr_media_kind *kind = hr_media_of_record(hr_media_kinds(), (hr_bytes){data, size});
    return kind ? &infos[kind - kinds] : NULL;
}
