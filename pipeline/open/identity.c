/* Frozen: saved states depend on every detail of the fingerprints, and cache files on that of the
 * identities: on what is hashed, in which order, and with which functions. */
#include "pipeline/open/identity.h"

#include "io/files/file.h"
#include "io/files/url.h"
#include "readers/common/idx_sidecar.h"

#include <limits.h>
#include <stdlib.h>
#include <xxhash.h>

/* Frozen: saved states depend on how many files are measured and read, and on how much of them. */
#define SIZED_FILES 256
#define SAMPLED_FILES 8
#define SAMPLED_BYTES 4096
/* Frozen: more files would take too long to read. */
#define MOST_READ_FILES 1024
/* A file that names others may be larger than all that the reader keeps of it. */
#define HASHED_PIECE_BYTES (1 << 20)

static uint64_t add_text(uint64_t hash, const char *text)
{
    return hr_key(hash, text ? XXH3_64bits(text, strlen(text)) : 0);
}

static uint64_t add_texts(uint64_t hash, hr_strings texts)
{
    for (size_t i = 0; i < texts.count; i++) hash = add_text(hash, texts.items[i]);
    return hr_key(hash, texts.count);
}

/* Any value may be the path of a plugin or a vocabulary. With `stamps`, such a file's stamp counts
 * too. A server is asked only if the value `is_path`. */
static uint64_t add_literal(uint64_t hash, const hr_literal *literal, const hr_settings *stamps,
                            bool is_path)
{
    if (literal->text) {
        bool is_stamped = stamps && (is_path || !hr_is_url(literal->text));
        return hr_key(add_text(hash, literal->text),
                      is_stamped ? hr_file_stamp(stamps->filesystem, literal->text) : 0);
    }
    for (size_t i = 0; i < literal->count; i++)
        hash = add_literal(hash, &literal->items[i], stamps, is_path);
    return hr_key(hash, literal->count);
}

/* Zeroed, no file's stamp counts. */
typedef struct stamping {
    const hr_option *options;
    const hr_settings *values; /* with the rights of whoever wrote the call */
    const hr_settings *code;   /* a plugin needs another right, which it has passed */
    const hr_option *content;  /* those of these options that are known by content are left out */
} stamping;

/* `key` is NULL for a positional argument. */
static bool has_flag(const hr_option *options, const char *key, unsigned flag)
{
    for (; options && options->name; options++)
        if (options->flags & flag &&
            (key ? strcmp(options->name, key) == 0 : (options->flags & HR_POSITIONAL) != 0))
            return true;
    return false;
}

static uint64_t add_call(uint64_t hash, const hr_call *call, stamping stamps)
{
    const hr_argument *arguments = call->arguments.items;
    bool loads_code = stamps.options && hr_options_have_flag(stamps.options, HR_LOADS_CODE);
    hash = add_text(hash, call->name);
    for (size_t i = 0; i < call->arguments.count; i++) {
        if (has_flag(stamps.content, arguments[i].key, HR_KNOWN_BY_CONTENT)) continue;
        hash = add_literal(add_text(hash, arguments[i].key), &arguments[i].value,
                           loads_code && !i ? stamps.code : stamps.values,
                           has_flag(stamps.options, arguments[i].key, HR_READS_PATH));
    }
    /* Code that is registered under a name, and is no file, is in the program. */
    const char *code = loads_code && call->arguments.count ? arguments->value.text : NULL;
    bool registered = code && (hr_is_url(code) || !hr_file_stamp(stamps.code->filesystem, code));
    return hr_key(hash, registered ? hr_file_stamp(NULL, "/proc/self/exe") : 0);
}

static uint64_t add_stamps(uint64_t hash, const hr_filesystem *filesystem,
                           const hr_source_file *file)
{
    hash = hr_key(hash, hr_file_stamp(filesystem, file->path.path));
    for (const char *at = file->sidecars; at && *at; at += *at == '|') {
        hr_bytes extension = {(const uint8_t *)at, strcspn(at, "|")};
        char sidecar[PATH_MAX];
        hr_sidecar_name(file->path.path, extension, sidecar);
        if (strcmp(sidecar, file->path.path) != 0)
            hash = hr_key(hash, hr_file_stamp(filesystem, sidecar));
        at += extension.size;
    }
    return hash;
}

uint64_t hr_files_identity(const hr_source_plan *plan)
{
    uint64_t hash = 0;
    const hr_source_file *files = HR_BUF_ITEMS(*plan->files, hr_source_file);
    for (size_t i = 0; i < HR_BUF_COUNT(*plan->files, hr_source_file); i++)
        if (!files[i].stamped) hash = add_stamps(hash, plan->settings->filesystem, &files[i]);
    return hash;
}

uint64_t hr_chain_identity(const hr_source_plan *plan, const hr_source *source,
                           const hr_binder *binder, size_t steps)
{
    hr_format_calls formats = plan->formats;
    const hr_settings *settings = plan->settings;
    uint64_t hash = add_text((uint64_t)source->count, hr_version());
    if (source->identity) hash = add_text(hash, source->identity);
    hash = add_texts(add_texts(hash, plan->names), settings->classes);
    hash = hr_key(hr_key(hash, settings->verify), (uint64_t)settings->max_pixels);
    hash = hr_key(hash, (uint64_t)settings->max_record_bytes);
    if (settings->encoding) hash = add_text(hash, settings->encoding);
    uint64_t corrections =
        hr_corrections_made(settings->corrections) & ~(uint64_t)HR_CORRECTS_FILES;
    if (corrections) hash = hr_key(hash, corrections);
    for (size_t i = 0; i < formats.spec.count; i++) {
        const hr_format *format = formats.formats[i];
        stamping stamps = {format ? format->options : NULL, settings, settings, NULL};
        hash = add_call(hash, &formats.spec.calls[i], stamps);
    }
    for (size_t i = 0; i < steps; i++) {
        stamping stamps = {plan->steps.parsers[i]->options, hr_bind_settings(binder), settings,
                           NULL};
        hash = add_call(hash, &plan->steps.spec.calls[i], stamps);
        if (binder->steps[i].code_identity) hash = hr_key(hash, binder->steps[i].code_identity);
        if (binder->steps[i].content) hash = hr_key(hash, binder->steps[i].content);
    }
    return source->code_identity ? hr_key(hash, source->code_identity) : hash;
}

uint64_t hr_texts_fingerprint(hr_strings texts)
{
    return texts.count ? add_texts(0, texts) : 0;
}

uint64_t hr_formats_fingerprint(hr_format_calls formats)
{
    uint64_t hash = 0;
    bool has_arguments = false;
    for (size_t i = 0; i < formats.spec.count; i++) {
        if (formats.spec.calls[i].arguments.count) has_arguments = true;
        hash = add_call(hash, &formats.spec.calls[i], (stamping){0});
    }
    /* Naming a reader that would be detected anyway changes nothing. */
    return has_arguments ? hash : 0;
}

uint64_t hr_steps_fingerprint(hr_step_calls steps, const hr_binder *binder)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < steps.spec.count; i++) {
        if (binder->steps[i].uncounted) continue;
        hr_call call = steps.spec.calls[i];
        if (steps.parsers[i]->options_keep_output) call.arguments.count = 0;
        const hr_option *options = binder->steps[i].content ? steps.parsers[i]->options : NULL;
        hash = add_call(hash, &call, (stamping){.content = options});
        if (binder->steps[i].content) hash = hr_key(hash, binder->steps[i].content);
    }
    return hash;
}

static hr_status add_file(const hr_filesystem *filesystem, const char *path, bool content,
                          uint64_t *hash, hr_error *err)
{
    hr_file *file;
    hr_status rc = hr_file_open(filesystem, path, false, &file, err);
    if (rc) return rc;
    uint8_t bytes[SAMPLED_BYTES];
    int64_t size = hr_file_size(file), length = HR_MIN(size, SAMPLED_BYTES);
    *hash = hr_key(*hash, (uint64_t)size);
    for (int half = 0; content && length && half <= 2 && !rc; half++) {
        rc = hr_file_read(file, (size - length) * half / 2, bytes, (size_t)length, err);
        if (!rc) *hash = hr_key(*hash, XXH3_64bits(bytes, (size_t)length));
    }
    hr_file_close(file);
    return rc;
}

hr_status hr_data_fingerprint(const hr_source_plan *plan, uint64_t *hash, hr_error *err)
{
    const hr_source_file *files = HR_BUF_ITEMS(*plan->files, hr_source_file);
    size_t count = HR_BUF_COUNT(*plan->files, hr_source_file);
    size_t sized_apart = count / SIZED_FILES + 1;
    size_t sampled_apart = sized_apart * (count / sized_apart / SAMPLED_FILES + 1);
    *hash = 0;
    for (size_t i = 0; i < count; i++) {
        hr_path path = files[i].path;
        /* A file that is one record has its label in its path. */
        if (files[i].stamped && path.below) *hash = add_text(*hash, path.path + path.below);
        if (i % sized_apart) continue;
        hr_status rc =
            add_file(plan->settings->filesystem, path.path, i % sampled_apart == 0, hash, err);
        if (rc && (!files[i].stamped || hr_bad_if_unreadable(plan->settings->filesystem, path.path,
                                                             rc, err) != HR_EDATA))
            return rc;
    }
    return HR_OK;
}

hr_edition hr_data_edition(const hr_source_plan *plan)
{
    const hr_source_file *files = HR_BUF_ITEMS(*plan->files, hr_source_file);
    hr_edition all = {0};
    for (size_t i = 0; i < HR_BUF_COUNT(*plan->files, hr_source_file); i++) {
        hr_edition own = hr_path_edition(plan->settings->filesystem, files[i].path.path);
        if (!own.content) return (hr_edition){0};
        all.content = hr_key(all.content, own.content) | 1;
        all.commit = !i || all.commit == own.commit ? own.commit : 0;
    }
    return all;
}

/* The files are lists, which name the files that are the records. */
static bool are_lists(const hr_source_plan *plan, const hr_source *source)
{
    const hr_source_file *files = HR_BUF_ITEMS(*plan->files, hr_source_file);
    size_t count = HR_BUF_COUNT(*plan->files, hr_source_file);
    return count && files[0].stamped && source->files > (int64_t)count;
}

bool hr_data_fingerprint_has_gaps(const hr_source_plan *plan, const hr_source *source)
{
    const hr_source_file *files = HR_BUF_ITEMS(*plan->files, hr_source_file);
    size_t count = HR_BUF_COUNT(*plan->files, hr_source_file), record_files = 0;
    for (size_t i = 0; i < count; i++) record_files += files[i].stamped;
    bool lists = are_lists(plan, source), all_sampled = count < SAMPLED_FILES;
    if (record_files > MOST_READ_FILES || (all_sampled && !lists)) return false;
    if (count >= SIZED_FILES) return true;
    int64_t sizes[SIZED_FILES];
    for (size_t i = 0; i < count; i++) {
        sizes[i] = hr_path_size(plan->settings->filesystem, files[i].path.path);
        if (lists && (!all_sampled || sizes[i] > (int64_t)3 * SAMPLED_BYTES)) return true;
        for (size_t j = 0; j < i && !all_sampled; j++)
            if (sizes[j] == sizes[i]) return true;
    }
    return false;
}

static hr_status add_whole_file(const hr_filesystem *filesystem, const char *path, uint64_t *hash,
                                hr_error *err)
{
    hr_file *file;
    hr_status rc = hr_file_open(filesystem, path, false, &file, err);
    if (rc) return rc;
    uint8_t *piece = hr_malloc(HASHED_PIECE_BYTES);
    XXH3_state_t *state = XXH3_createState();
    if (!piece || !state || XXH3_64bits_reset(state)) rc = hr_no_memory(err);
    for (int64_t at = 0; !rc && at < hr_file_size(file); at += HASHED_PIECE_BYTES) {
        size_t size = (size_t)HR_MIN(hr_file_size(file) - at, HASHED_PIECE_BYTES);
        hr_file_expect_rest(file, at);
        rc = hr_file_read(file, at, piece, size, err);
        if (!rc) XXH3_64bits_update(state, piece, size);
    }
    if (!rc) *hash = hr_key(*hash, XXH3_64bits_digest(state));
    XXH3_freeState(state);
    hr_free(piece);
    hr_file_close(file);
    return rc;
}

typedef struct contents {
    const hr_source_plan *plan;
    bool lists;
    bool *is_read;        /* by file; the others are only measured. NULL if all are read */
    _Atomic uint64_t sum; /* of hashes that hold their file's place */
} contents;

static hr_status add_contents(void *data, int64_t index, hr_error *err)
{
    contents *job = data;
    const hr_filesystem *filesystem = job->plan->settings->filesystem;
    const char *path = HR_BUF_ITEMS(*job->plan->files, hr_source_file)[index].path.path;
    uint64_t hash = (uint64_t)index;
    hr_status rc =
        job->lists ? add_whole_file(filesystem, path, &hash, err)
                   : add_file(filesystem, path, !job->is_read || job->is_read[index], &hash, err);
    job->sum += hash;
    /* One that is missing is a bad record, which the reader may be skipping. */
    return rc && hr_bad_if_unreadable(filesystem, path, rc, NULL) != HR_EDATA ? rc : HR_OK;
}

typedef struct sized_file {
    int64_t size, index;
} sized_file;

static int by_size(const void *a, const void *b)
{
    const sized_file *left = a, *right = b;
    if (left->size != right->size) return left->size < right->size ? -1 : 1;
    return (left->index > right->index) - (left->index < right->index);
}

/* Only files of one size can swap places unseen. Of too many, an even share is read. */
static hr_status choose_files(contents *job, size_t count, hr_error *err)
{
    const hr_source_file *files = HR_BUF_ITEMS(*job->plan->files, hr_source_file);
    sized_file *sorted = hr_calloc(count, sizeof *sorted);
    job->is_read = sorted ? hr_calloc(count, sizeof *job->is_read) : NULL;
    if (!job->is_read) {
        hr_free(sorted);
        return hr_no_memory(err);
    }
    for (size_t i = 0; i < count; i++)
        sorted[i] = (sized_file){hr_path_size(job->plan->settings->filesystem, files[i].path.path),
                                 (int64_t)i};
    qsort(sorted, count, sizeof *sorted, by_size);
    for (size_t i = 1; i < count; i++)
        if (sorted[i].size == sorted[i - 1].size)
            job->is_read[sorted[i].index] = job->is_read[sorted[i - 1].index] = true;
    hr_free(sorted);
    size_t alike = 0;
    for (size_t i = 0; i < count; i++) alike += job->is_read[i];
    size_t apart = (alike + MOST_READ_FILES - 1) / MOST_READ_FILES;
    for (size_t i = 0, seen = 0; apart && i < count; i++)
        if (job->is_read[i]) job->is_read[i] = seen++ % apart == 0;
    return HR_OK;
}

hr_status hr_contents_fingerprint(const hr_source_plan *plan, const hr_source *source,
                                  uint64_t *hash, hr_error *err)
{
    contents job = {.plan = plan, .lists = are_lists(plan, source)};
    int64_t count = (int64_t)HR_BUF_COUNT(*plan->files, hr_source_file);
    hr_status rc =
        count >= SIZED_FILES && !job.lists ? choose_files(&job, (size_t)count, err) : HR_OK;
    if (!rc) rc = hr_pool_for(plan->pool, count, add_contents, &job, err);
    hr_free(job.is_read);
    *hash = job.sum | 1;
    return rc;
}
