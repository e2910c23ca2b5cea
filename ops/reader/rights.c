/* What a loaded program's readers may touch. Whatever is not known to be harmless is refused. */
#include "ops/reader/node.h"

#include "io/files/paths.h"
#include "pipeline/open/detect.h"

#include <unistd.h>

hr_status hr_check_option_right(const char *name, hr_error *err)
{
    static const char checked[] =
        "names|weights|format|parser|last_batch|bucket_by|bucket_size|batch_tokens|pack_length|"
        "shuffle|seed|shuffle_mode|buffer_size|buffer_bytes|split|split_seed|limit|classes|meta|"
        "buffer_type|prefetch|memory_limit|on_error|max_errors|max_record_bytes|max_pixels|verify|"
        "timeout|rank|world_size|shard|steps_per_epoch";
    if (hr_choice_index(checked, name) >= 0) return HR_OK;
    return hr_fail(err, HR_EINVAL, "a loaded program may not set the option %s", name);
}

static hr_status check_path(const hr_runtime *runtime, const char *text, hr_error *err)
{
    if (strstr(text, "://"))
        return hr_fail(err, HR_EINVAL, "a loaded program may not read the URL '%s'", text);
    return access(text, F_OK) ? HR_OK : hr_runtime_allows(runtime, HR_MAY_READ, text, err);
}

/* Any value that names an existing file counts as one that will be read. */
static hr_status check_value(const hr_runtime *runtime, const hr_literal *value, hr_error *err)
{
    if (value->text) return check_path(runtime, value->text, err);
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < value->count; i++)
        status = check_value(runtime, &value->items[i], err);
    return status;
}

/* The files that a list names can be anywhere. */
static hr_status check_format(const hr_runtime *runtime, const char *format, hr_error *err)
{
    if (strcmp(format, "list") != 0 || !hr_runtime_allows(runtime, HR_MAY_READ, "/", NULL))
        return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "a loaded program may not read a list of files unless / is readable");
}

static hr_status check_argument(const hr_runtime *runtime, const hr_call *call, size_t index,
                                hr_error *err)
{
    const hr_argument *argument = &call->arguments.items[index];
    const char *key = argument->key, *text = argument->value.text;
    if (text && !strcmp(call->name, "plugin") && (key ? !strcmp(key, "library") : !index))
        return hr_runtime_allows(runtime, HR_MAY_LOAD, text, err);
    hr_status status = HR_OK;
    if (text && key && !strcmp(call->name, "cache") && !strcmp(key, "file"))
        status = hr_runtime_allows(runtime, HR_MAY_WRITE, text, err);
    return status ? status : check_value(runtime, &argument->value, err);
}

static hr_status check_call(const hr_runtime *runtime, const hr_call *call, hr_error *err)
{
    hr_status status = check_format(runtime, call->name, err);
    for (size_t i = 0; !status && i < call->arguments.count; i++)
        status = check_argument(runtime, call, i, err);
    return status;
}

static hr_status check_calls(const hr_runtime *runtime, const char *text, hr_arena *arena,
                             hr_error *err)
{
    hr_spec spec = {0};
    hr_status status = text ? hr_spec_parse(text, arena, &spec, err) : HR_OK;
    for (size_t i = 0; !status && i < spec.count; i++)
        status = check_call(runtime, &spec.calls[i], err);
    return status;
}

static hr_status check_source(const hr_runtime *runtime, const char *source, bool detect,
                              hr_arena *arena, hr_error *err)
{
    hr_buf paths = {0}, notes = {0};
    const hr_format *format = NULL;
    hr_status status = check_path(runtime, source, err);
    if (!status) status = hr_expand_path(NULL, source, arena, &paths, err);
    for (size_t i = 0; !status && i < HR_BUF_COUNT(paths, hr_path); i++)
        status = hr_runtime_allows(runtime, HR_MAY_READ, HR_BUF_ITEMS(paths, hr_path)[i].path, err);
    if (!status && detect) status = hr_detect(NULL, source, false, &paths, &format, &notes, err);
    if (!status && format) status = check_format(runtime, format->name, err);
    hr_buf_free(&paths);
    hr_buf_free(&notes);
    return status;
}

hr_status hr_check_reader_rights(const hr_runtime *runtime, const hr_reader_options *options,
                                 hr_error *err)
{
    hr_arena arena = {0};
    hr_status status = check_calls(runtime, options->format, &arena, err);
    if (!status) status = check_calls(runtime, options->parser_chain, &arena, err);
    if (!status && options->parser)
        status = hr_runtime_allows(runtime, HR_MAY_LOAD, options->parser, err);
    if (!status && hr_names_count(options->classes) == 1)
        status = check_path(runtime, *options->classes, err);
    for (const char *const *source = options->sources; !status && *source; source++)
        status = check_source(runtime, *source, !options->format, &arena, err);
    hr_arena_free(&arena);
    return status;
}
