#include "pipeline/options/calls.h"

#include "core/base/suggest.h"
#include "pipeline/builtin/lists.h"

static hr_status find_parser(const hr_parser *const *known, const hr_call *call,
                             const hr_parser **parser, hr_error *err)
{
    hr_suggestion nearest = {.given = call->name};
    for (; *known; known++) {
        *parser = *known;
        if (strcmp((*known)->name, call->name) == 0) return HR_OK;
        hr_suggest(&nearest, (*known)->name);
    }
    hr_error_set(err, HR_EINVAL, "column %d: there is no parser '%s'", call->column, call->name);
    hr_error_suggest_or_list(err, &nearest, "parsers");
    return HR_EINVAL;
}

static hr_status put_library_first(const hr_parser *const *known, const char *library,
                                   hr_arena *arena, hr_spec *spec, hr_error *err)
{
    while (*known && !(*known)->runs_library) known++;
    if (!*known) return hr_fail(err, HR_EINVAL, "no step runs a library");
    hr_call *calls = hr_arena_calloc(arena, spec->count + 1, sizeof *calls);
    hr_argument *argument = hr_arena_calloc(arena, 1, sizeof *argument);
    const char *copy = hr_arena_strdup(arena, library);
    if (!calls || !argument || !copy) return hr_no_memory(err);
    *argument = (hr_argument){.value = {.text = copy, .quoted = true}};
    calls[0] = (hr_call){.name = (*known)->name, .arguments = {argument, 1}};
    if (spec->count) memcpy(calls + 1, spec->calls, spec->count * sizeof *calls);
    *spec = (hr_spec){calls, spec->count + 1};
    return HR_OK;
}

static hr_status find_parsers(const hr_parser *const *known, hr_arena *arena, hr_step_calls *steps,
                              hr_error *err)
{
    const hr_parser **parsers = hr_arena_calloc(arena, steps->spec.count, sizeof(hr_parser *));
    if (!parsers) return hr_no_memory(err);
    steps->parsers = parsers;
    hr_status rc = HR_OK;
    for (size_t i = 0; i < steps->spec.count && !rc; i++)
        rc = find_parser(known, &steps->spec.calls[i], &parsers[i], err);
    return rc;
}

hr_status hr_step_calls_parse(const hr_parser *const *known, const char *library, const char *text,
                              hr_arena *arena, hr_step_calls *steps, hr_error *err)
{
    hr_status rc = hr_spec_parse(text ? text : "", arena, &steps->spec, err);
    if (!rc && library) rc = put_library_first(known, library, arena, &steps->spec, err);
    if (!rc) rc = find_parsers(known, arena, steps, err);
    if (rc == HR_EINVAL) hr_error_prefix(err, "parser_chain");
    return rc;
}

static hr_status find_format(const hr_call *call, const hr_format **format, hr_error *err)
{
    *format = NULL;
    if (strcmp(call->name, "auto") == 0 && !call->arguments.count) return HR_OK;
    hr_suggestion nearest = {.given = call->name};
    for (const hr_format *const *known = hr_formats; *known; known++) {
        *format = *known;
        if (strcmp((*known)->name, call->name) == 0) return HR_OK;
        hr_suggest_known_as(&nearest, (*known)->name, (*known)->other_names);
    }
    hr_error_set(err, HR_EINVAL, "column %d: there is no reader '%s'", call->column, call->name);
    hr_error_suggest_or_list(err, &nearest, "readers");
    return HR_EINVAL;
}

static hr_status find_formats(hr_arena *arena, hr_format_calls *calls, hr_error *err)
{
    const hr_format **formats = hr_arena_calloc(arena, calls->spec.count, sizeof(hr_format *));
    if (!formats) return hr_no_memory(err);
    calls->formats = formats;
    hr_status rc = HR_OK;
    for (size_t i = 0; i < calls->spec.count && !rc; i++)
        rc = find_format(&calls->spec.calls[i], &formats[i], err);
    return rc;
}

hr_status hr_format_calls_parse(const char *text, size_t names, hr_arena *arena,
                                hr_format_calls *formats, hr_error *err)
{
    hr_status rc = hr_spec_parse(text ? text : "", arena, &formats->spec, err);
    if (!rc && formats->spec.count > 1 && formats->spec.count != names)
        rc = hr_fail(err, HR_EINVAL, "give one reader, or one for each of `names`");
    if (!rc) rc = find_formats(arena, formats, err);
    if (rc == HR_EINVAL) hr_error_prefix(err, "format");
    return rc;
}
