#include "pipeline/open/detect.h"

#include "io/files/paths.h"
#include "pipeline/builtin/lists.h"
#include "readers/common/inputs.h"
#include "readers/common/unsupported.h"

#include <strings.h>

#define MOST_KINDS 32
/* So many files of a kind are tried, since some may be empty or damaged. */
#define FILES_TRIED 4
/* A file that is recognised counts for so many others, such as the notes that come with it. */
#define RECOGNISED_WEIGHT 16

extern const hr_format hr_format_folder, hr_format_list, hr_format_text;

/* The files that share an extension. */
typedef struct kind {
    hr_extension extension;
    size_t files;
    const hr_format *format; /* NULL if unknown */
    hr_match match;
    hr_error why; /* it is unknown */
    bool keep;
} kind;

typedef struct survey {
    kind kinds[MOST_KINDS];
    size_t count;
    const hr_filesystem *filesystem;
    bool wants_lines;
    bool has_sub_folders;
} survey;

/* What to say of a file that no reader takes. NULL if it is nothing known. */
static const char *foreign_format(hr_bytes head)
{
    const char *advice = hr_unsupported_format(head);
    if (advice) return advice;
    return hr_is_pickle(head) ? "holds pickled objects, which " HR_PICKLE_ADVICE : NULL;
}

static void sniff(const survey *job, const char *path, hr_bytes head, kind *into)
{
    for (const hr_format *const *format = hr_formats; *format; format++) {
        if (!(*format)->sniff || (*format == &hr_format_list && job->wants_lines)) continue;
        hr_match match = (*format)->sniff(job->filesystem, path, head);
        if (match <= into->match) continue;
        into->match = match;
        into->format = *format;
    }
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

/* HR_EDATA if no reader takes the file. */
static hr_status identify(const survey *job, hr_file *file, hr_buf *buffer, kind *into)
{
    const char *path = hr_file_path(file);
    hr_status rc = read_head(file, HR_PLAIN, buffer, &into->why);
    if (rc) return rc;
    hr_bytes head = {buffer->data, buffer->size};
    hr_compression compression = hr_compression_of(head);
    if (head.size) sniff(job, path, head, into);
    if (into->match == HR_MATCH_MAGIC) return HR_OK;
    if (compression) {
        into->format = NULL;
        into->match = HR_MATCH_NONE;
        if ((rc = read_head(file, compression, buffer, &into->why))) {
            if (rc == HR_EDATA) hr_error_prefix(&into->why, "%s", path);
            return rc;
        }
        head = (hr_bytes){buffer->data, buffer->size};
        sniff(job, path, head, into);
    }
    const char *foreign = into->match == HR_MATCH_MAGIC ? NULL : foreign_format(head);
    if (!foreign && into->format) return HR_OK;
    into->format = NULL;
    into->match = HR_MATCH_NONE;
    if (foreign) return hr_fail(&into->why, HR_EDATA, "%s: %s", path, foreign);
    if (!head.size) return hr_fail(&into->why, HR_EDATA, "%s: the file is empty", path);
    const uint8_t *nul = job->wants_lines ? memchr(head.data, 0, head.size) : NULL;
    if (nul)
        return hr_fail(
            &into->why, HR_EINVAL,
            "%s: has a NUL at offset %td, so it may not be text; if it is, set `format` to text",
            path, nul - head.data);
    return hr_fail(&into->why, HR_EINVAL,
                   "%s: no format starts with %s; set `format`, such as "
                   "tokens(uint16, window=1024) or mmap(record_bytes=N)",
                   path, hr_quote(head.data, HR_MIN(head.size, 8)).text);
}

static hr_status try_file(const survey *job, const char *path, kind *into, hr_error *err)
{
    hr_file *file;
    hr_buf head = {0};
    hr_status rc = hr_file_open(job->filesystem, path, false, &file, &into->why);
    rc = rc ? hr_unreadable_as_bad(path, rc, NULL) : identify(job, file, &head, into);
    hr_file_close(file);
    hr_buf_free(&head);
    return rc && rc != HR_EDATA && rc != HR_EINVAL ? hr_error_copy(err, &into->why) : HR_OK;
}

/* The last kind takes all that find no room. */
static kind *kind_of(survey *job, const char *path)
{
    hr_extension extension = hr_extension_of(path);
    for (size_t i = 0; i < job->count; i++)
        if (strcmp(job->kinds[i].extension.text, extension.text) == 0) return &job->kinds[i];
    if (job->count < MOST_KINDS) job->kinds[job->count++].extension = extension;
    return &job->kinds[job->count - 1];
}

static bool is_documentation(const char *path)
{
    const char *name = hr_base_name(path);
    return strncasecmp(name, "README", 6) == 0 || strncmp(name, "LICENSE", 7) == 0 ||
           strcmp(name, "SOURCES.md") == 0;
}

static hr_status take_survey(survey *job, const hr_buf *paths, bool look_inside, hr_error *err)
{
    hr_status rc = HR_OK;
    for (size_t i = 0; i < HR_BUF_COUNT(*paths, hr_path) && !rc; i++) {
        const hr_path *path = &HR_BUF_ITEMS(*paths, hr_path)[i];
        kind *its = kind_of(job, path->path);
        job->has_sub_folders |= path->below && strchr(path->path + path->below, '/');
        if (its->files++ < FILES_TRIED && look_inside && !its->format)
            rc = try_file(job, path->path, its, err);
    }
    return rc;
}

static const hr_format *by_extension(const kind *of)
{
    for (const hr_format *const *format = hr_formats; *format; format++)
        if ((*format)->extensions && strcmp(of->extension.text, "bin") != 0 &&
            hr_choice_index((*format)->extensions, of->extension.text) >= 0)
            return *format;
    return NULL;
}

static size_t weight(const kind *of)
{
    return of->files *
           (of->match >= HR_MATCH_GUESS && of->format != &hr_format_list ? RECOGNISED_WEIGHT : 1);
}

/* Shards may lie in sub-folders. For any other files, those are classes. */
static bool holds_records(const hr_format *format)
{
    return format && hr_choice_index("recordio|tfrecord|mxnet|tar|megatron", format->name) >= 0;
}

static hr_status choose_format(survey *job, bool one_file, const hr_format **format, hr_error *err)
{
    kind *best = job->kinds;
    for (kind *each = job->kinds; each < job->kinds + job->count; each++) {
        /* Damage at its start should not turn a container into text, or into whole files. */
        const hr_format *named = each->match < HR_MATCH_GUESS ? by_extension(each) : NULL;
        if (named && (each->format || each->why.status == HR_EINVAL || !one_file)) {
            each->format = named;
            each->match = HR_MATCH_GUESS;
        }
        if (weight(each) > weight(best) ||
            (weight(each) == weight(best) && each->match > best->match))
            best = each;
    }
    if (!best->format && (one_file || (best->why.status == HR_EDATA && !job->has_sub_folders)))
        return hr_error_copy(err, &best->why);
    bool classes = job->has_sub_folders && !holds_records(best->format);
    *format = classes || !best->format ? &hr_format_folder : best->format;
    for (kind *each = job->kinds; each < job->kinds + job->count; each++)
        each->keep = each->format == best->format ||
                     (!each->format && best->format == &hr_format_text && !each->extension.text[0]);
    return HR_OK;
}

/* Checksums and editors' copies are text too, but no more lines of the data. */
static bool is_by_product(const kind *of)
{
    const char *extension = of->extension.text;
    return strchr(extension, '~') ||
           hr_choice_index("md5|md5sum|sha1|sha256|sha512|crc|bak|orig|tmp", extension) >= 0;
}

static void keep_by_extension(survey *job, const hr_format *format, bool detected)
{
    bool any = detected;
    for (kind *each = job->kinds; each < job->kinds + job->count; each++) {
        each->keep |=
            format->extensions && hr_choice_index(format->extensions, each->extension.text) >= 0;
        any |= each->keep;
    }
    for (kind *each = job->kinds; each < job->kinds + job->count; each++)
        each->keep = (each->keep || !any) && !is_by_product(each);
}

/* Takes out documentation, or with a survey the kinds that are not kept; never all files. */
static hr_status leave_out(survey *job, const char *given, hr_buf *paths, hr_buf *notes,
                           hr_error *err)
{
    hr_path *items = HR_BUF_ITEMS(*paths, hr_path);
    size_t count = HR_BUF_COUNT(*paths, hr_path), kept = 0;
    const char *example = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *path = items[i].path;
        bool at_top = items[i].below && !strchr(path + items[i].below, '/');
        if (job ? kind_of(job, path)->keep : !(at_top && is_documentation(path)))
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

hr_status hr_detect(const hr_filesystem *filesystem, const char *given, bool wants_lines,
                    hr_buf *paths, const hr_format **format, hr_buf *notes, hr_error *err)
{
    survey *job = hr_calloc(1, sizeof *job);
    if (!job) return hr_no_memory(err);
    job->filesystem = filesystem;
    job->wants_lines = wants_lines;
    bool detect = !*format;
    hr_status rc = leave_out(NULL, given, paths, notes, err);
    if (!rc) rc = take_survey(job, paths, detect, err);
    bool one_file = paths->size == sizeof(hr_path) && !job->has_sub_folders;
    if (!rc && detect) rc = choose_format(job, one_file, format, err);
    if (!rc && job->count > 1) {
        keep_by_extension(job, *format, detect);
        rc = leave_out(job, given, paths, notes, err);
    }
    hr_free(job);
    return rc;
}
