/* What a loaded program's readers may touch. Whatever is not known to be harmless is refused. */
#include "ops/reader/node.h"

#include "io/files/local.h"
#include "io/files/paths.h"
#include "pipeline/builtin/lookup.h"
#include "pipeline/open/detect.h"
#include "pipeline/options/reader_options.h"

#include <unistd.h>

hr_status hr_check_option_right(const char *name, hr_error *err)
{
    for (const hr_option *option = hr_reader_option_table; option->name; option++)
        if (strcmp(option->name, name) == 0 && (option->flags & HR_PROGRAM_MAY_SET)) return HR_OK;
    return hr_fail(err, HR_EINVAL, "a loaded program may not set the option %s", name);
}

static hr_status check_path(const hr_runtime *runtime, const char *text, hr_error *err)
{
    if (strstr(text, "://"))
        return hr_fail(err, HR_EINVAL, "a loaded program may not read the URL '%s'", text);
    return access(text, F_OK)
               ? HR_OK
               : hr_local_require(&runtime->restricted_files, HR_MAY_READ, text, err);
}

/* A value that names an existing file counts as one that will be read, whatever its option. */
static hr_status check_text(const hr_runtime *runtime, unsigned flags, const char *text,
                            hr_error *err)
{
    if (flags & HR_LOADS_CODE)
        return hr_local_require(&runtime->restricted_files, HR_MAY_LOAD, text, err);
    hr_status status = HR_OK;
    if (flags & HR_WRITES_PATH)
        status = hr_local_require(&runtime->restricted_files, HR_MAY_WRITE, text, err);
    return status ? status : check_path(runtime, text, err);
}

static hr_status check_value(const hr_runtime *runtime, unsigned flags, const hr_literal *value,
                             hr_error *err)
{
    if (value->text) return check_text(runtime, flags, value->text, err);
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < value->count; i++)
        status = check_value(runtime, flags, &value->items[i], err);
    return status;
}

/* The files that a list names can be anywhere. */
static hr_status check_format(const hr_runtime *runtime, const hr_format *format, hr_error *err)
{
    if (!format->names_files ||
        !hr_local_require(&runtime->restricted_files, HR_MAY_READ, "/", NULL))
        return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "a loaded program may not read a list of files unless / is readable");
}

/* The flags of the option that the call's argument number `index` is for, or 0. */
static unsigned flags_of(const hr_option *table, const hr_call *call, size_t index)
{
    const char *key = call->arguments.items[index].key;
    size_t positional = 0;
    for (const hr_option *option = table; option && option->name; option++) {
        if (key && strcmp(option->name, key) == 0) return option->flags;
        if (key || !(option->flags & HR_POSITIONAL)) continue;
        if (positional == index) return option->flags;
        positional++;
    }
    return 0;
}

static hr_status check_arguments(const hr_runtime *runtime, const hr_option *table,
                                 const hr_call *call, hr_error *err)
{
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < call->arguments.count; i++)
        status =
            check_value(runtime, flags_of(table, call, i), &call->arguments.items[i].value, err);
    return status;
}

static hr_status check_reader(const hr_runtime *runtime, const hr_call *call, hr_error *err)
{
    const hr_format *format = hr_format_named(call->name);
    hr_status status = format ? check_format(runtime, format, err) : HR_OK;
    return status ? status : check_arguments(runtime, format ? format->options : NULL, call, err);
}

static hr_status check_step(const hr_runtime *runtime, const hr_call *call, hr_error *err)
{
    const hr_parser *parser = hr_parser_named(call->name);
    return check_arguments(runtime, parser ? parser->options : NULL, call, err);
}

typedef hr_status check_call_fn(const hr_runtime *runtime, const hr_call *call, hr_error *err);

static hr_status check_calls(const hr_runtime *runtime, const char *text, check_call_fn *check,
                             hr_arena *arena, hr_error *err)
{
    hr_spec spec = {0};
    hr_status status = text ? hr_spec_parse(text, arena, &spec, err) : HR_OK;
    for (size_t i = 0; !status && i < spec.count; i++) status = check(runtime, &spec.calls[i], err);
    return status;
}

/* The path in one of the reader's own options, or NULL. Only a list of one item names a file. */
static const char *path_in(const hr_reader_options *options, const hr_option *option)
{
    if (!(option->flags & (HR_READS_PATH | HR_WRITES_PATH | HR_LOADS_CODE))) return NULL;
    const void *value = (const char *)options + option->offset;
    if (option->type == HR_OPT_STRING) return *(const char *const *)value;
    const char *const *list = *(const char *const *const *)value;
    return hr_names_count(list) == 1 ? list[0] : NULL;
}

static hr_status check_own_options(const hr_runtime *runtime, const hr_reader_options *options,
                                   hr_error *err)
{
    hr_status status = HR_OK;
    for (const hr_option *option = hr_reader_option_table; !status && option->name; option++) {
        const char *path = option->flags & HR_PROGRAM_MAY_SET ? path_in(options, option) : NULL;
        if (path) status = check_text(runtime, option->flags, path, err);
    }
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
        status = hr_local_require(&runtime->restricted_files, HR_MAY_READ,
                                  HR_BUF_ITEMS(paths, hr_path)[i].path, err);
    if (!status && detect) status = hr_detect(NULL, source, false, &paths, &format, &notes, err);
    if (!status && format) status = check_format(runtime, format, err);
    hr_buf_free(&paths);
    hr_buf_free(&notes);
    return status;
}

hr_status hr_check_reader_rights(const hr_runtime *runtime, const hr_reader_options *options,
                                 hr_error *err)
{
    hr_arena arena = {0};
    hr_status status = check_calls(runtime, options->format, check_reader, &arena, err);
    if (!status) status = check_calls(runtime, options->parser_chain, check_step, &arena, err);
    if (!status) status = check_own_options(runtime, options, err);
    for (const char *const *source = options->sources; !status && *source; source++)
        status = check_source(runtime, *source, !options->format, &arena, err);
    hr_arena_free(&arena);
    return status;
}
