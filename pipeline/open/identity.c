/* Frozen: saved states depend on every detail of the fingerprints, and cache files on that of the
 * identities: on what is hashed, in which order, and with which functions. */
#include "pipeline/open/identity.h"

#include "io/files/file.h"

#include <xxhash.h>

/* Frozen: saved states depend on how many files are measured and read, and on how much of them. */
#define SIZED_FILES 256
#define SAMPLED_FILES 8
#define SAMPLED_BYTES 4096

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
 * too. */
static uint64_t add_literal(uint64_t hash, const hr_literal *literal, const hr_settings *stamps)
{
    if (literal->text)
        return hr_key(add_text(hash, literal->text),
                      stamps ? hr_file_stamp(stamps->filesystem, literal->text) : 0);
    for (size_t i = 0; i < literal->count; i++)
        hash = add_literal(hash, &literal->items[i], stamps);
    return hr_key(hash, literal->count);
}

static uint64_t add_call(uint64_t hash, const hr_call *call, bool loads_code,
                         const hr_settings *stamps)
{
    const hr_argument *arguments = call->arguments.items;
    hash = add_text(hash, call->name);
    for (size_t i = 0; i < call->arguments.count; i++)
        hash = add_literal(add_text(hash, arguments[i].key), &arguments[i].value, stamps);
    /* Code that is registered under a name, and is no file, is in the program. */
    bool registered = stamps && loads_code && call->arguments.count && arguments->value.text &&
                      !hr_file_stamp(stamps->filesystem, arguments->value.text);
    return hr_key(hash, registered ? hr_file_stamp(NULL, "/proc/self/exe") : 0);
}

uint64_t hr_files_identity(const hr_source_plan *plan)
{
    uint64_t hash = 0;
    const hr_source_file *files = HR_BUF_ITEMS(*plan->files, hr_source_file);
    for (size_t i = 0; i < HR_BUF_COUNT(*plan->files, hr_source_file); i++)
        if (!files[i].stamped)
            hash = hr_key(hash, hr_file_stamp(plan->settings->filesystem, files[i].path.path));
    return hash;
}

uint64_t hr_chain_identity(const hr_source_plan *plan, const hr_source *source, size_t steps)
{
    hr_format_calls formats = plan->formats;
    const hr_settings *settings = plan->settings;
    uint64_t hash = add_text((uint64_t)source->count, hr_version());
    if (source->identity) hash = add_text(hash, source->identity);
    hash = add_texts(add_texts(hash, plan->names), settings->classes);
    hash = hr_key(hr_key(hash, settings->verify), (uint64_t)settings->max_pixels);
    hash = hr_key(hash, (uint64_t)settings->max_record_bytes);
    if (settings->encoding) hash = add_text(hash, settings->encoding);
    for (size_t i = 0; i < formats.spec.count; i++) {
        const hr_format *format = formats.formats[i];
        bool loads_code = format && hr_options_have_flag(format->options, HR_LOADS_CODE);
        hash = add_call(hash, &formats.spec.calls[i], loads_code, settings);
    }
    for (size_t i = 0; i < steps; i++) {
        bool loads_code = hr_options_have_flag(plan->steps.parsers[i]->options, HR_LOADS_CODE);
        hash = add_call(hash, &plan->steps.spec.calls[i], loads_code, settings);
    }
    return hash;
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
        hash = add_call(hash, &formats.spec.calls[i], false, NULL);
    }
    /* Naming a reader that would be detected anyway changes nothing. */
    return has_arguments ? hash : 0;
}

uint64_t hr_steps_fingerprint(hr_step_calls steps)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < steps.spec.count; i++) {
        hr_call call = steps.spec.calls[i];
        if (steps.parsers[i]->options_keep_output) call.arguments.count = 0;
        hash = add_call(hash, &call, false, NULL);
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
        if (rc && (!files[i].stamped || hr_unreadable_as_bad(path.path, rc, err) != HR_EDATA))
            return rc;
    }
    return HR_OK;
}
