/* The table of all kinds of media: those that the steps declare, then those that nothing reads. */
#include "core/media/unread.h"
#include "pipeline/builtin/lists.h"
#include "pipeline/builtin/lookup.h"

#include <headrace/properties.h>

#include <math.h>
#include <pthread.h>

/* A test shows that the kinds fit. */
#define MOST_KINDS 128

static pthread_once_t once = PTHREAD_ONCE_INIT;
static hr_media_kind declared[MOST_KINDS + 1], kinds[MOST_KINDS + 1];
static hr_media_info infos[MOST_KINDS]; /* the public side of each */

/* Its records are still told by their content. */
static hr_media_kind without_samples(hr_media_kind kind)
{
    kind.extensions = NULL;
    kind.has_weak_magic = true;
    return kind;
}

static void add_kinds(const hr_media_kind *table, const char *decoder, size_t *count)
{
    for (const hr_media_kind *kind = table; kind->name && *count < MOST_KINDS; kind++) {
        declared[*count] = *kind;
        declared[*count].decoder = decoder;
        kinds[*count] = kind->needs_asking ? without_samples(declared[*count]) : declared[*count];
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

/* Of several steps that read a kind only one declares it, but they share its seek indexes. */
static bool reads_medium(const hr_parser *step, const char *medium)
{
    for (const hr_media_kind *kind = declared; kind->name; kind++) {
        if (!kind->decoder || !kind->medium || strcmp(kind->medium, medium) != 0) continue;
        const hr_parser *decoder = hr_parser_named(kind->decoder);
        if (step == decoder || (step->seek_kind && step->seek_kind == decoder->seek_kind))
            return true;
    }
    return false;
}

static bool is_asked_for(const hr_media_kind *kind, const hr_parser *const *steps, size_t count)
{
    for (size_t i = 0; kind->medium && i < count; i++)
        if (reads_medium(steps[i], kind->medium)) return true;
    return false;
}

const hr_media_kind *hr_media_kinds_for(const hr_parser *const *steps, size_t count,
                                        hr_arena *arena)
{
    const hr_media_kind *usual = hr_media_kinds();
    bool asks = false;
    for (size_t i = 0; i < count; i++) asks |= steps[i]->decodes && steps[i]->decodes->needs_asking;
    if (!asks) return usual;
    hr_media_kind *own = hr_arena_calloc(arena, MOST_KINDS + 1, sizeof *own);
    for (size_t i = 0; own && declared[i].name; i++)
        own[i] =
            is_asked_for(&declared[i], steps, count) ? declared[i] : without_samples(declared[i]);
    return own;
}

const hr_media_info *hr_media_identify(const void *data, size_t size)
{
    const hr_media_kind *kind = hr_media_of_record(hr_media_kinds(), (hr_bytes){data, size});
    return kind ? &infos[kind - kinds] : NULL;
}

double hr_media_property(const void *data, size_t size, const char *name)
{
    hr_bytes file = {data, size};
    const hr_media_kind *kind = hr_media_of_record(hr_media_kinds(), file);
    double value;
    return kind && kind->property && name && kind->property(file, name, &value) ? value : NAN;
}
