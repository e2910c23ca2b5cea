#include "pipeline/open/detect.h"

#include "core/media/unread.h"
#include "core/source/layout.h"
#include "io/files/litter.h"
#include "io/files/paths.h"
#include "pipeline/builtin/lists.h"
#include "pipeline/builtin/lookup.h"
#include "readers/common/inputs.h"

#include <strings.h>

/* Frozen: these three decide which of a folder's files are read, and by which reader. */
#define MOST_GROUPS 32
/* So many files of a group are tried, since some may be damaged. */
#define FILES_TRIED 4
/* A file that is recognised counts for so many others, such as the notes that come with it. */
#define RECOGNISED_WEIGHT 16

/* The files that share an extension. */
typedef struct group {
    hr_extension extension;
    size_t files;
    size_t tried;                 /* without the empty ones */
    const hr_format *format;      /* NULL if unknown */
    const hr_format *last_resort; /* one that is such, and knows them; or NULL */
    hr_match match;
    hr_error why; /* it is unknown */
    bool keep;
    bool covers;    /* they are pictures that only adorn the other files */
    bool gives_way; /* they only accompany files of a kind that the first release lacked */
} group;

typedef struct survey {
    group groups[MOST_GROUPS];
    size_t count;
    const hr_filesystem *filesystem;
    const hr_media_kind *media;
    const char *encoding;
    hr_corrections *corrections;
    bool wants_lines;
    bool has_sub_folders;
    bool misses_table; /* compat_level=1 has its by-products read instead */
} survey;

/* ---- Telling one file's format ---- */

static void sniff(const survey *job, const char *path, hr_bytes head, group *into)
{
    hr_candidate file = {path, head, job->filesystem, job->media, job->encoding};
    for (const hr_format *const *format = hr_formats; *format; format++) {
        if (!(*format)->sniff || ((*format)->names_files && job->wants_lines)) continue;
        hr_match match = (*format)->sniff(&file);
        if (match <= into->match) continue;
        into->match = match;
        into->format = *format;
    }
}

static void forget_format(group *files)
{
    files->format = NULL;
    files->match = HR_MATCH_NONE;
}

static hr_status read_head(hr_file *file, hr_compression compression, hr_buf *head, hr_error *err)
{
    hr_stream *stream;
    head->size = 0;
    hr_status rc = hr_stream_open(file, compression, &stream, err);
    if (!rc) rc = hr_stream_append(stream, HR_HEAD_BYTES, head, err);
    hr_stream_close(stream);
    return rc == HR_END || (rc == HR_EDATA && head->size) ? HR_OK : rc;
}

/* No vocabulary has 2^24 tokens, so ids of 32 bits leave every fourth byte zero. */
static bool has_wide_numbers(hr_bytes head)
{
    for (size_t at = 3; at < head.size; at += 4)
        if (head.data[at]) return false;
    return head.size % 4 == 0;
}

static hr_status explain_medium(const hr_media_kind *kind, const char *path, hr_error *why)
{
    hr_error_set(why, HR_EINVAL, "%s: is %s", path, kind->name);
    if (kind->decoder)
        hr_error_append(why, "; put %s in the chain", kind->decoder);
    else
        hr_error_append(why, ", which no step decodes; convert it");
    hr_error_append(why, ", or set `format` to %s for its bytes", hr_format_for_any_file()->name);
    return HR_EINVAL;
}

static hr_status explain_unknown(const survey *job, const char *path, hr_bytes head, hr_error *why)
{
    if (!head.size) return hr_fail(why, HR_EDATA, "%s: the file is empty", path);
    const uint8_t *nul = job->wants_lines ? memchr(head.data, 0, head.size) : NULL;
    if (nul)
        return hr_fail(
            why, HR_EINVAL,
            "%s: has a NUL at offset %td, so it may not be text; if it is, set `format` to text",
            path, nul - head.data);
    const hr_media_kind *kind = hr_media_of_record(job->media, head);
    if (kind && kind->medium) return explain_medium(kind, path, why);
    return hr_fail(why, HR_EINVAL,
                   "%s: no format starts with %s; set `format`, such as "
                   "tokens(%s, window=1024) or mmap(record_bytes=N)",
                   path, hr_quote(head.data, HR_MIN(head.size, 8)).text,
                   has_wide_numbers(head) ? "uint32" : "uint16");
}

/* HR_EDATA if no reader could take the file, and HR_EINVAL if one might, were it named. */
static hr_status identify(const survey *job, hr_file *file, hr_buf *buffer, group *into)
{
    const char *path = hr_file_path(file);
    hr_status rc = read_head(file, HR_PLAIN, buffer, &into->why);
    if (rc) return rc;
    hr_bytes head = {buffer->data, buffer->size};
    hr_compression compression = hr_compression_of(head);
    if (head.size) sniff(job, path, head, into);
    if (compression && into->match != HR_MATCH_MAGIC) {
        forget_format(into);
        rc = read_head(file, compression, buffer, &into->why);
        if (rc == HR_EDATA) hr_error_prefix(&into->why, "%s", path);
        if (rc) return rc;
        head = (hr_bytes){buffer->data, buffer->size};
        if (head.size) sniff(job, path, head, into);
    }
    if (into->format && into->format->precedence == HR_PRECEDENCE_LAST_RESORT) {
        into->last_resort = into->format;
        forget_format(into);
    }
    if (into->match == HR_MATCH_MAGIC) return HR_OK;
    const char *advice = hr_unread_guess(head);
    if (!advice) return into->format ? HR_OK : explain_unknown(job, path, head, &into->why);
    forget_format(into);
    return hr_fail(&into->why, HR_EDATA, "%s: %s", path, advice);
}

static hr_status try_file(const survey *job, const char *path, group *into, hr_error *err)
{
    hr_file *file = NULL;
    hr_buf head = {0};
    hr_status rc = hr_file_open(job->filesystem, path, false, &file, &into->why);
    rc = rc ? hr_bad_if_unreadable(job->filesystem, path, rc, NULL)
            : identify(job, file, &head, into);
    into->tried += !file || head.size;
    hr_file_close(file);
    hr_buf_free(&head);
    return rc && rc != HR_EDATA && rc != HR_EINVAL ? hr_error_copy(err, &into->why) : HR_OK;
}

/* ---- Groups of files ---- */

/* The last group takes all that find no room. */
static group *group_of(survey *job, const char *path)
{
    hr_extension extension = hr_extension_of(path);
    for (size_t i = 0; i < job->count; i++)
        if (strcmp(job->groups[i].extension.text, extension.text) == 0) return &job->groups[i];
    if (job->count < MOST_GROUPS) job->groups[job->count++].extension = extension;
    return &job->groups[job->count - 1];
}

static hr_status take_survey(survey *job, const hr_buf *paths, bool look_inside, hr_error *err)
{
    hr_status rc = HR_OK;
    for (size_t i = 0; i < HR_BUF_COUNT(*paths, hr_path) && !rc; i++) {
        const hr_path *path = &HR_BUF_ITEMS(*paths, hr_path)[i];
        group *its = group_of(job, path->path);
        its->files++;
        job->has_sub_folders |= path->below && strchr(path->path + path->below, '/');
        if (look_inside && !its->format && its->tried < FILES_TRIED)
            rc = try_file(job, path->path, its, err);
    }
    return rc;
}

static bool is_among(const char *extensions, const group *files)
{
    return extensions && hr_choice_index(extensions, files->extension.text) >= 0;
}

static bool has_own_extension(const survey *job, const hr_format *format, const group *files)
{
    return is_among(format->extensions, files) ||
           (format->takes_any_file && hr_media_has_extension(job->media, files->extension.text));
}

/* Damage at its start should not turn a container into text, or into whole files. A lone file that
 * is known to be unreadable keeps its error, though. */
static void fall_back_on_extension(const survey *job, group *files, bool one_file)
{
    if (files->match >= HR_MATCH_GUESS) return;
    if (one_file && !files->format && files->why.status != HR_EINVAL) return;
    const hr_format *const *format = hr_formats;
    while (*format && !has_own_extension(job, *format, files)) format++;
    if (!*format) return;
    files->format = *format;
    files->match = HR_MATCH_GUESS;
}

/* Checksums and editors' copies are text too, but no more lines of the data. */
static bool is_by_product(const group *of)
{
    const char *extension = of->extension.text;
    return strchr(extension, '~') ||
           hr_choice_index("md5|md5sum|sha1|sha256|sha512|crc|bak|orig|tmp", extension) >= 0;
}

/* ---- Covers ---- */

/* Frozen: these decide which of a folder's files are read. */
static bool is_named_as_cover(const char *path)
{
    static const char *const names[] = {"cover.",   "folder.", "albumart",  "artwork.", "front.",
                                        "back.",    "poster.", "fanart.",   "banner.",  "logo.",
                                        "preview.", "thumb.",  "thumbnail."};
    for (size_t i = 0; i < HR_COUNT(names); i++)
        if (strncasecmp(hr_base_name(path), names[i], strlen(names[i])) == 0) return true;
    return false;
}

static bool in_same_folder(const char *a, const char *b)
{
    size_t size = (size_t)(hr_base_name(a) - a);
    return hr_base_name(b) == b + size && memcmp(a, b, size) == 0;
}

static bool is_of_media(const survey *job, const group *files)
{
    return hr_media_has_extension(job->media, files->extension.text);
}

/* Whether each picture is named as a cover, or is the only other one in its folder. */
static bool may_be_covers(survey *job, const hr_buf *paths, bool *all_named)
{
    const char *last = NULL;
    *all_named = true;
    for (size_t i = 0; i < HR_BUF_COUNT(*paths, hr_path); i++) {
        const char *path = HR_BUF_ITEMS(*paths, hr_path)[i].path;
        if (!is_of_media(job, group_of(job, path)) || is_named_as_cover(path)) continue;
        if (last && in_same_folder(last, path)) return false;
        *all_named = false;
        last = path;
    }
    return true;
}

/* Frozen: it decides which of a folder's files are read. */
static bool may_have_covers(const group *files)
{
    return is_among(
        "wav|flac|ogg|oga|opus|mp3|m4a|aac|aif|aiff|wma|mp4|m4v|mov|avi|mkv|webm|wmv|mpg|mpeg",
        files);
}

/* A recognised picture outweighs the notes that come with it, but not the recordings of its album.
 * So a few pictures give way to recordings and videos. */
static void find_covers(survey *job, const hr_buf *paths)
{
    size_t pictures = 0;
    const group *rival = NULL;
    for (group *each = job->groups; each < job->groups + job->count; each++) {
        if (is_of_media(job, each))
            pictures += each->files;
        else if (may_have_covers(each) && (!rival || each->files > rival->files))
            rival = each;
    }
    bool all_named;
    if (!pictures || !rival || rival->files < pictures || !may_be_covers(job, paths, &all_named))
        return;
    if (!all_named && rival->files == pictures) return;
    if (!hr_correct(job->corrections, HR_CORRECTS_COVERS)) return;
    for (group *each = job->groups; each < job->groups + job->count; each++)
        each->covers = is_of_media(job, each);
}

/* ---- Choosing the format of many files ---- */

/* Files of a medium that the chain asks for outweigh any number of others, such as their
 * transcripts, unless those are containers or the chain starts with lines. */
static void favour_asked_media(survey *job)
{
    bool any = false;
    for (size_t i = 0; i < job->count; i++) any |= is_of_media(job, &job->groups[i]);
    if (!any || job->media == hr_media_kinds() || job->wants_lines) return;
    for (group *each = job->groups; each < job->groups + job->count; each++)
        each->gives_way = !is_of_media(job, each) && !(each->format && each->format->holds_records);
}

/* Frozen: the first release did not know the files of a reader of low precedence, and read those
 * beside them unless they were outnumbered. That still holds, but for that reader's by-products. */
static bool is_new(const group *files)
{
    return files->format && files->format->precedence == HR_PRECEDENCE_LOW;
}

/* A list of files does not outweigh the files beside it. */
static size_t weight(const group *files)
{
    if (files->covers || files->gives_way) return 0;
    bool recognised =
        files->match >= HR_MATCH_GUESS && !files->format->names_files && !is_new(files);
    return files->files * (recognised ? RECOGNISED_WEIGHT : 1);
}

static hr_match sureness(const group *files)
{
    return is_new(files) ? HR_MATCH_NONE : files->match;
}

/* Of equal weights the surer match wins, and then the earlier group. */
static const group *heaviest_group(const survey *job)
{
    const group *best = job->groups;
    for (const group *each = job->groups; each < job->groups + job->count; each++)
        if (weight(each) > weight(best) ||
            (weight(each) == weight(best) && sureness(each) > sureness(best)))
            best = each;
    return best;
}

static void find_by_products(survey *job, const hr_buf *paths, const hr_format *format)
{
    for (group *each = job->groups; each < job->groups + job->count; each++)
        each->gives_way = !is_new(each);
    for (size_t i = 0; i < HR_BUF_COUNT(*paths, hr_path); i++) {
        hr_path path = HR_BUF_ITEMS(*paths, hr_path)[i];
        const char *below = path.below ? path.path + path.below : hr_base_name(path.path);
        group *its = group_of(job, path.path);
        bool describes = is_among(format->described_by, its) && !hr_extension_of(below).compressed;
        its->gives_way &= describes || format->is_by_product(below);
    }
}

/* The heaviest group, or a new reader's if only its by-products outweigh that. */
static const group *group_to_read(survey *job, const hr_buf *paths)
{
    const group *best = heaviest_group(job), *table = job->groups, *end = table + job->count;
    while (table < end && !(is_new(table) && table->format->is_by_product)) table++;
    if (is_new(best) || table == end) return best;
    find_by_products(job, paths, table->format);
    table = heaviest_group(job);
    if (!is_new(table)) return best;
    job->misses_table = !hr_correct(job->corrections, HR_CORRECTS_LITTER);
    return job->misses_table ? best : table;
}

const hr_format *hr_format_for_any_file(void)
{
    const hr_format *const *format = hr_formats;
    while (!(*format)->takes_any_file) format++;
    return *format;
}

/* `format` is NULL to keep the files of no known format. */
static void keep_by_content(survey *job, const hr_format *format)
{
    bool any_text = format && format->takes_any_text;
    for (group *each = job->groups; each < job->groups + job->count; each++)
        each->keep =
            each->format == format || (any_text && !each->format && !each->extension.text[0]);
}

/* For a source that is otherwise refused, because of these files. */
static hr_status take_last_resort(survey *job, const group *files, const hr_format **format,
                                  hr_error *err)
{
    if (!files->last_resort) return hr_error_copy(err, &files->why);
    *format = files->last_resort;
    for (group *each = job->groups; each < job->groups + job->count; each++)
        each->keep = each->last_resort == *format;
    return HR_OK;
}

static hr_status choose_format(survey *job, const hr_buf *paths, const hr_format **format,
                               hr_error *err)
{
    bool one_file = paths->size == sizeof(hr_path) && !job->has_sub_folders;
    for (size_t i = 0; i < job->count; i++) fall_back_on_extension(job, &job->groups[i], one_file);
    favour_asked_media(job);
    const group *best = group_to_read(job, paths);
    if (!best->format && (one_file || (best->why.status == HR_EDATA && !job->has_sub_folders)))
        return take_last_resort(job, best, format, err);
    bool whole_files = !best->format || (job->has_sub_folders && !best->format->holds_records);
    *format = whole_files ? hr_format_for_any_file() : best->format;
    keep_by_content(job, best->format);
    return HR_OK;
}

/* ---- Leaving out the files that do not belong ---- */

static void keep_by_extension(survey *job, const hr_format *format, bool detected)
{
    bool any = detected;
    for (group *each = job->groups; each < job->groups + job->count; each++) {
        each->keep |=
            has_own_extension(job, format, each) || is_among(format->common_extensions, each);
        each->keep &= !each->covers;
        any |= each->keep;
    }
    for (group *each = job->groups; each < job->groups + job->count; each++)
        each->keep = (each->keep || !any) && !is_by_product(each) && !each->covers;
}

/* Takes out documentation, or with a survey the groups that are not kept; never all files. */
static hr_status leave_out(survey *job, const char *given, hr_buf *paths, hr_buf *notes,
                           hr_error *err)
{
    hr_path *items = HR_BUF_ITEMS(*paths, hr_path);
    size_t count = HR_BUF_COUNT(*paths, hr_path), kept = 0;
    const char *example = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *path = items[i].path;
        bool at_top = items[i].below && !strchr(path + items[i].below, '/');
        if (job ? group_of(job, path)->keep : !(at_top && hr_is_documentation(path)))
            items[kept++] = items[i];
        else if (!example)
            example = path;
    }
    if (!example || !kept) return HR_OK;
    paths->size = kept * sizeof *items;
    bool noted = count - kept == 1
                     ? hr_buf_printf(notes, "%s: ignored %s\n", given, example)
                     : hr_buf_printf(notes, "%s: ignored %zu other files, such as %s\n", given,
                                     count - kept, example);
    return noted ? HR_OK : hr_no_memory(err);
}

static hr_status note_layouts(const char *given, const hr_buf *paths, hr_buf *notes, hr_error *err)
{
    const hr_path *items = HR_BUF_ITEMS(*paths, hr_path),
                  *end = items + HR_BUF_COUNT(*paths, hr_path);
    for (const hr_file_layout *const *layout = hr_file_layouts; *layout; layout++) {
        const hr_path *at = items;
        while (at < end && !(*layout)->is_sign(at->path)) at++;
        if (at < end && !hr_buf_printf(notes, "%s: for %s, give format=\"%s\"\n", given,
                                       (*layout)->benefit, (*layout)->format->name))
            return hr_no_memory(err);
    }
    return HR_OK;
}

hr_status hr_detect(const hr_settings *settings, const char *given, hr_wanted wanted, hr_buf *paths,
                    const hr_format **format, hr_buf *notes, hr_error *err)
{
    survey *job = hr_calloc(1, sizeof *job);
    if (!job) return hr_no_memory(err);
    job->filesystem = settings->filesystem;
    job->media = wanted.kinds;
    job->encoding = settings->encoding;
    job->corrections = settings->corrections;
    job->wants_lines = wanted.lines;
    bool detect = !*format;
    hr_status rc = leave_out(NULL, given, paths, notes, err);
    if (!rc) rc = take_survey(job, paths, detect, err);
    if (!rc && !wanted.media && (detect || (*format)->takes_any_file)) find_covers(job, paths);
    if (!rc && detect) rc = choose_format(job, paths, format, err);
    if (!rc && detect && (*format)->takes_any_file) rc = note_layouts(given, paths, notes, err);
    if (!rc && job->count > 1) {
        keep_by_extension(job, *format, detect);
        rc = leave_out(job, given, paths, notes, err);
    }
    if (!rc && job->misses_table)
        hr_note(settings->notes,
                "%s: as in the first release, the files that describe the table are read in its "
                "place; leave compat_level out to read the table",
                given);
    hr_free(job);
    return rc;
}
