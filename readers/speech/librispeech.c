/* Recordings named SPEAKER-CHAPTER-NUMBER.flac, beside a SPEAKER-CHAPTER.trans.txt with a line for
 * each. Only those names count, so the folders above may be any. */
#include "core/base/number.h"
#include "core/base/span.h"
#include "core/base/string_table.h"
#include "core/source/layout.h"
#include "core/step/text.h"
#include "io/files/expect.h"
#include "io/files/paths.h"
#include "io/files/url.h"
#include "io/text/encoding.h"
#include "readers/files/file_set.h"
#include "readers/speech/transcript.h"

#include <stdlib.h>
#include <xxhash.h>

#define TRANSCRIPT_END ".trans.txt"
/* The corpus's own comes first. People convert it, and often keep both. */
#define RECORDING_EXTENSIONS "flac|wav|mp3|ogg|opus"
#define CORPUS_TABLES "BOOKS.TXT|CHAPTERS.TXT|SPEAKERS.TXT|README.TXT|LICENSE.TXT"
#define DIGITS "0123456789"
#define LAYOUT "SPEAKER-CHAPTER-NUMBER.flac beside SPEAKER-CHAPTER" TRANSCRIPT_END
/* So many transcripts on a server are asked for before the first of them is needed. */
#define FETCHED_AHEAD 128

typedef struct chapter {
    const hr_path *paths; /* neighbours in the request */
    size_t path_count;
    size_t stem_size; /* of what they all start with: the folder, and SPEAKER-CHAPTER */
    int64_t speaker;
    const char *transcript;
    /* The source names the transcript, so all its lines are wanted. Otherwise it has picked some
     * recordings. */
    bool is_whole;
    /* An earlier one with the same transcript, which owns `text` and `problem`; or NULL. A shuffled
     * list of recordings comes back to a chapter for each of them. */
    const struct chapter *owner;
    hr_bytes text;
    hr_error *problem; /* why there is no text */
} chapter;

/* An entry's `label` is its speaker, and its `name` what is said. */
typedef struct librispeech_source {
    hr_file_set set;
    hr_buf chapters;
} librispeech_source;

typedef struct recording {
    hr_bytes id;
    int preference; /* lower is better */
    const char *path;
} recording;

typedef struct opening {
    librispeech_source *self;
    const hr_source_request *request;
    hr_buf recordings, lines; /* of one chapter */
    size_t ignored;
    const char *first_ignored;
    bool has_noted_encoding;
} opening;

static hr_file_entry *entries_of(const hr_source *source)
{
    return HR_BUF_ITEMS(((const hr_file_set *)source)->entries, hr_file_entry);
}

/* ---- Reading ---- */

static hr_status read_utterance(hr_source *source, const hr_record *record, hr_sample *sample,
                                int slot, hr_error *err)
{
    const hr_file_entry *entry = entries_of(source) + record->offset;
    hr_sample_view_bytes(sample, slot + 1, entry->name.data, entry->name.size);
    hr_sample_view(sample, slot + 2, &entry->label, NULL);
    return hr_file_set_read(source, record, sample, slot, err);
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    hr_file_set_ops.locate(source, record, as_key, location);
}

static uint64_t stamp(hr_source *source, int64_t index)
{
    hr_bytes text = entries_of(source)[index].name;
    return hr_key(hr_file_set_ops.stamp(source, index), XXH3_64bits(text.data, text.size));
}

static void close_librispeech(hr_source *source)
{
    hr_buf *chapters = &((librispeech_source *)source)->chapters;
    for (size_t i = 0; i < HR_BUF_COUNT(*chapters, chapter); i++) {
        const chapter *its = HR_BUF_ITEMS(*chapters, chapter) + i;
        if (its->owner) continue;
        hr_free((void *)its->text.data);
        hr_free(its->problem);
    }
    hr_buf_free(chapters);
    hr_file_set_ops.close(source);
}

static hr_status set_attributes(const hr_source *source, hr_binder *binder, int slot, hr_error *err)
{
    (void)source;
    return hr_bind_set_text(binder, slot + 1, true, err);
}

static const hr_source_ops ops = {.read = read_utterance,
                                  .locate = locate,
                                  .close = close_librispeech,
                                  .stamp = stamp,
                                  .set_attributes = set_attributes};

/* ---- Names ---- */

/* Up to the end of SPEAKER-CHAPTER, or 0 if the file's name does not start so. */
static size_t stem_size_of(const char *path, int64_t *speaker)
{
    const char *name = hr_base_name(path), *dash = name + strspn(name, DIGITS);
    if (*dash != '-' || !hr_parse_int64(name, (size_t)(dash - name), speaker)) return 0;
    const char *end = dash + 1 + strspn(dash + 1, DIGITS);
    return end > dash + 1 && (*end == '-' || *end == '.') ? (size_t)(end - path) : 0;
}

/* The place of its extension among those of recordings, or -1. */
static int preference_of(const char *path)
{
    return hr_choice_index(RECORDING_EXTENSIONS, hr_extension_of(path).text);
}

static hr_bytes name_of(const chapter *of)
{
    const char *path = of->paths->path, *name = hr_base_name(path);
    return (hr_bytes){(const uint8_t *)name, of->stem_size - (size_t)(name - path)};
}

/* Only such an id is made into a path, so a transcript reaches no file but its own chapter's. */
static bool is_id_in(const chapter *of, hr_bytes id)
{
    hr_bytes name = name_of(of);
    if (id.size < name.size + 2 || memcmp(id.data, name.data, name.size) != 0) return false;
    for (size_t at = name.size + 1; at < id.size; at++)
        if (id.data[at] < '0' || id.data[at] > '9') return false;
    return id.data[name.size] == '-';
}

/* The path of the chapter's file whose name goes on with `rest` and `end`. */
static hr_status path_in(hr_source *source, const chapter *of, hr_bytes rest, const char *end,
                         const char **path, hr_error *err)
{
    *path = hr_arena_printf(&source->arena, "%.*s%.*s%s", (int)of->stem_size, of->paths->path,
                            HR_SPELL(rest), end);
    if (!*path) return hr_no_memory(err);
    return hr_is_url(*path) ? hr_url_name(source->filesystem, *path, false, path, err) : HR_OK;
}

/* ---- Finding the chapters ---- */

static void ignore(opening *job, const char *path)
{
    if (!job->ignored++) job->first_ignored = path;
}

static hr_status add_entry(opening *job, hr_file_entry entry, hr_error *err)
{
    return hr_buf_append(&job->self->set.entries, &entry, sizeof entry) ? HR_OK : hr_no_memory(err);
}

/* Either text is NULL if there was no memory for it. */
static hr_status add_bad(opening *job, const char *place, const char *problem, hr_error *err)
{
    if (!place || !problem) return hr_no_memory(err);
    return add_entry(job, (hr_file_entry){.path = place, .problem = problem}, err);
}

static hr_status add_stray(opening *job, const char *path, hr_error *err)
{
    if (preference_of(path) >= 0) return add_bad(job, path, "its name is not as in " LAYOUT, err);
    if (hr_choice_index(CORPUS_TABLES, hr_base_name(path)) < 0) ignore(job, path);
    return HR_OK;
}

/* A source that is given twice is read twice, so a file that comes again starts another chapter. */
static bool goes_on(const chapter *last, const hr_path *path, size_t stem_size)
{
    return last && last->paths + last->path_count == path && last->stem_size == stem_size &&
           memcmp(last->paths->path, path->path, stem_size) == 0 &&
           last->paths->below == path->below && strcmp(last->paths->path, path->path) != 0;
}

static hr_status find_chapters(opening *job, hr_error *err)
{
    const hr_source_request *request = job->request;
    chapter *last = NULL;
    hr_status rc = HR_OK;
    for (size_t i = 0; i < request->path_count && !rc; i++) {
        const hr_path *path = &request->paths[i];
        int64_t speaker;
        size_t stem_size = stem_size_of(path->path, &speaker);
        if (!stem_size) {
            rc = add_stray(job, path->path, err);
            continue;
        }
        if (!goes_on(last, path, stem_size)) {
            last = hr_buf_extend(&job->self->chapters, sizeof *last);
            if (!last) return hr_no_memory(err);
            *last = (chapter){.paths = path, .stem_size = stem_size, .speaker = speaker};
        }
        last->path_count++;
        if (strcmp(path->path + stem_size, TRANSCRIPT_END) != 0) continue;
        last->transcript = path->path;
        last->is_whole = true;
    }
    return rc;
}

static void expect_transcript(const opening *job, size_t index)
{
    if (index >= HR_BUF_COUNT(job->self->chapters, chapter)) return;
    const chapter *its = HR_BUF_ITEMS(job->self->chapters, chapter) + index;
    if (its->is_whole && !its->owner)
        hr_path_expect(job->request->settings->filesystem, its->transcript);
}

static hr_status read_transcript(void *data, int64_t index, hr_error *err)
{
    const opening *job = data;
    const hr_settings *settings = job->request->settings;
    chapter *its = HR_BUF_ITEMS(job->self->chapters, chapter) + index;
    expect_transcript(job, (size_t)index + FETCHED_AHEAD);
    if (its->owner) return HR_OK;
    hr_error why;
    hr_status rc = hr_transcript_read(settings, its->transcript, &its->text, &why);
    if (rc != HR_EDATA) return rc ? hr_error_copy(err, &why) : HR_OK;
    its->problem = hr_malloc(sizeof why);
    if (!its->problem) return hr_no_memory(err);
    *its->problem = why;
    return HR_OK;
}

static hr_status name_transcripts(hr_source *source, chapter *all, size_t count, hr_error *err)
{
    hr_arena arena = {0};
    hr_string_table names = {0}; /* numbered as the chapters are */
    hr_status rc = HR_OK;
    for (chapter *its = all; !rc && its < all + count; its++) {
        if (!its->is_whole)
            rc = path_in(source, its, hr_text_bytes(""), TRANSCRIPT_END, &its->transcript, err);
        if (rc) break;
        hr_bytes name = hr_text_bytes(its->transcript);
        int64_t earlier = hr_string_table_find(&names, name);
        if (earlier >= 0) its->owner = all + earlier;
        if (!hr_string_table_append(&names, &arena, name)) rc = hr_no_memory(err);
    }
    hr_arena_free(&arena);
    return rc;
}

static hr_status read_transcripts(opening *job, hr_error *err)
{
    chapter *all = HR_BUF_ITEMS(job->self->chapters, chapter);
    size_t count = HR_BUF_COUNT(job->self->chapters, chapter);
    if (!count) return HR_OK;
    hr_status rc = name_transcripts(&job->self->set.source, all, count, err);
    if (rc) return rc;
    for (size_t i = 0; i < FETCHED_AHEAD; i++) expect_transcript(job, i);
    rc = hr_pool_for(job->request->pool, (int64_t)count, read_transcript, job, err);
    for (chapter *its = all; !rc && its < all + count; its++) {
        if (!its->owner) continue;
        its->text = its->owner->text;
        its->problem = its->owner->problem;
    }
    return rc;
}

/* ---- Pairing recordings with lines ---- */

static int by_id(const void *first, const void *second)
{
    const recording *a = first, *b = second;
    int order = hr_compare_ids(a->id, b->id);
    return order ? order : a->preference - b->preference;
}

/* One for each id, in their order. False when out of memory. */
static bool list_recordings(opening *job, const chapter *of)
{
    job->recordings.size = 0;
    recording *all = hr_buf_room(&job->recordings, of->path_count * sizeof *all);
    if (!all) return false;
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < of->path_count; i++) {
        const char *path = of->paths[i].path, *name = hr_base_name(path);
        int preference = preference_of(path);
        if (preference >= 0)
            all[count++] = (recording){
                {(const uint8_t *)name, (size_t)(strrchr(name, '.') - name)}, preference, path};
        else if (path != of->transcript)
            ignore(job, path);
    }
    qsort(all, count, sizeof *all, by_id);
    for (size_t i = 0; i < count; i++) {
        if (kept && hr_bytes_equal(all[kept - 1].id, all[i].id))
            ignore(job, all[i].path);
        else
            all[kept++] = all[i];
    }
    job->recordings.size = kept * sizeof *all;
    return true;
}

/* `lines` are all that have the recording's id. */
static hr_status add_recording(opening *job, const chapter *of, const char *path,
                               const hr_transcript_line *lines, size_t count, hr_error *err)
{
    hr_arena *arena = &job->self->set.source.arena;
    const char *transcript = hr_base_name(of->transcript);
    if (of->problem) return add_bad(job, path, of->problem->message, err);
    if (!count)
        return add_bad(job, path, hr_arena_printf(arena, "%s has no line for it", transcript), err);
    for (size_t i = 1; i < count; i++)
        if (!hr_bytes_equal(lines[i].text, lines->text))
            return add_bad(job, path,
                           hr_arena_printf(arena, "%s has two texts for it, in lines %zu and %zu",
                                           transcript, lines->number, lines[i].number),
                           err);
    return add_entry(job, (hr_file_entry){.path = path, .name = lines->text, .label = of->speaker},
                     err);
}

static hr_status add_lines_alone(opening *job, const chapter *of, const hr_transcript_line *lines,
                                 size_t count, hr_error *err)
{
    hr_source *source = &job->self->set.source;
    hr_bytes id = lines->id;
    bool is_id = is_id_in(of, id);
    /* A transcript that is named alone, as one on a web server must be, names its recordings. */
    if (is_id && !job->recordings.size && !of->paths->below) {
        size_t shared = name_of(of).size;
        const char *path;
        hr_status rc = path_in(source, of, (hr_bytes){id.data + shared, id.size - shared}, ".flac",
                               &path, err);
        return rc ? rc : add_recording(job, of, path, lines, count, err);
    }
    const char *problem =
        is_id ? hr_arena_printf(&source->arena, "there is no recording of %s beside it",
                                hr_quote(id.data, id.size).text)
              : hr_arena_printf(&source->arena, "the line starts with %s, not with %.*s-NUMBER",
                                hr_quote(id.data, id.size).text, HR_SPELL(name_of(of)));
    return add_bad(job, hr_arena_printf(&source->arena, "%s:%zu", of->transcript, lines->number),
                   problem, err);
}

/* Goes through both lists at once, in the order of the ids. */
static hr_status pair_up(opening *job, const chapter *of, hr_error *err)
{
    const recording *recordings = HR_BUF_ITEMS(job->recordings, recording);
    const hr_transcript_line *lines = HR_BUF_ITEMS(job->lines, hr_transcript_line);
    size_t recording_count = HR_BUF_COUNT(job->recordings, recording);
    size_t line_count = HR_BUF_COUNT(job->lines, hr_transcript_line);
    hr_status rc = HR_OK;
    for (size_t next = 0, line = 0, same; !rc && (next < recording_count || line < line_count);
         line += same) {
        bool has_recording =
            next < recording_count &&
            (line == line_count || hr_compare_ids(recordings[next].id, lines[line].id) <= 0);
        hr_bytes id = has_recording ? recordings[next].id : lines[line].id;
        for (same = 0; line + same < line_count && hr_bytes_equal(lines[line + same].id, id);)
            same++;
        if (has_recording)
            rc = add_recording(job, of, recordings[next++].path, lines + line, same, err);
        else if (of->is_whole)
            rc = add_lines_alone(job, of, lines + line, same, err);
    }
    return rc;
}

static hr_status add_chapter(opening *job, const chapter *of, hr_error *err)
{
    hr_buf *notes = job->request->notes;
    job->lines.size = 0;
    if (!list_recordings(job, of) || !hr_buf_room(&job->lines, 0) ||
        !hr_transcript_split(of->text, &job->lines))
        return hr_no_memory(err);
    if (of->problem && of->is_whole && !job->recordings.size)
        return add_bad(job, of->transcript, of->problem->message, err);
    if (!job->has_noted_encoding && of->text.size) {
        size_t before = notes->size;
        hr_status rc = hr_note_unless_utf8(of->transcript, of->text,
                                           job->request->settings->encoding, notes, err);
        if (rc) return rc;
        job->has_noted_encoding = notes->size > before;
    }
    return pair_up(job, of, err);
}

/* ---- Opening ---- */

/* An epoch may run for hours before it meets a bad record, so they are told of at once. */
static hr_status report(const opening *job, hr_error *err)
{
    const hr_source *source = &job->self->set.source;
    hr_buf *notes = job->request->notes;
    const hr_file_entry *first_bad = NULL;
    size_t bad = 0;
    for (int64_t i = 0; i < source->count; i++)
        if (entries_of(source)[i].problem && !bad++) first_bad = entries_of(source) + i;
    if (!source->count || !job->self->chapters.size)
        return hr_fail(err, HR_EDATA, "%s: there are no utterances, as in " LAYOUT,
                       job->request->paths->path);
    if (bad && !hr_buf_printf(notes,
                              "%zu of %zu records %s bad, since recordings and transcripts do not "
                              "match, such as %s: %s\n",
                              bad, (size_t)source->count, bad == 1 ? "is" : "are", first_bad->path,
                              first_bad->problem))
        return hr_no_memory(err);
    if (job->ignored &&
        !hr_buf_printf(notes, "ignored %zu other file%s, such as %s\n", job->ignored,
                       job->ignored == 1 ? "" : "s", job->first_ignored))
        return hr_no_memory(err);
    return HR_OK;
}

static hr_status open_librispeech(hr_source *source, const hr_source_request *request,
                                  hr_error *err)
{
    static const hr_field fields[] = {{"data", HR_UINT8, 1, {HR_VARIES}, 1},
                                      {"text", HR_UINT8, 1, {HR_VARIES}, 1},
                                      {"speaker", HR_INT64, 0, {0}, 0}};
    librispeech_source *self = (librispeech_source *)source;
    source->ops = &ops;
    if (!hr_buf_room(&self->set.entries, request->path_count * sizeof(hr_file_entry)))
        return hr_no_memory(err);
    opening job = {.self = self, .request = request};
    hr_status rc = find_chapters(&job, err);
    if (!rc) rc = read_transcripts(&job, err);
    for (size_t i = 0; i < HR_BUF_COUNT(self->chapters, chapter) && !rc; i++)
        rc = add_chapter(&job, HR_BUF_ITEMS(self->chapters, chapter) + i, err);
    hr_buf_free(&job.recordings);
    hr_buf_free(&job.lines);
    hr_file_set_finish(&self->set, false);
    source->fields = fields;
    source->field_count = HR_COUNT(fields);
    return rc ? rc : report(&job, err);
}

/* It has no sniff(): the first release read such a folder's recordings alone, so it must be named.
 */
const hr_format hr_format_librispeech = {
    .name = "librispeech",
    .help = "Each recording as `data`, with its `text` and `speaker`, from LibriSpeech's layout",
    .source_size = sizeof(librispeech_source),
    .open = open_librispeech,
};

static bool is_transcript(const char *path)
{
    size_t size = strlen(path), end_size = strlen(TRANSCRIPT_END);
    return size > end_size && strcmp(path + size - end_size, TRANSCRIPT_END) == 0;
}

const hr_file_layout hr_file_layout_librispeech = {&hr_format_librispeech, is_transcript,
                                                   "the text and the speaker of each recording"};
