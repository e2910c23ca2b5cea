#include "pipeline/identity.h"

#include "io/file.h"

#include <xxhash.h>

static uint64_t add_text(uint64_t hash, const char *text)
{
    return hr_key(hash, text ? XXH3_64bits(text, strlen(text)) : 0);
}

static uint64_t add_texts(uint64_t hash, hr_strings texts)
{
    for (size_t i = 0; i < texts.count; i++) hash = add_text(hash, texts.items[i]);
    return hr_key(hash, texts.count);
}

/* Any value may be the path of a plugin or a vocabulary. */
static uint64_t add_literal(uint64_t hash, const hr_literal *literal)
{
    if (literal->text) return hr_key(add_text(hash, literal->text), hr_file_stamp(literal->text));
    for (size_t i = 0; i < literal->count; i++) hash = add_literal(hash, &literal->items[i]);
    return hr_key(hash, literal->count);
}

static uint64_t add_call(uint64_t hash, const hr_call *call)
{
    const hr_argument *arguments = call->arguments.items;
    hash = add_text(hash, call->name);
    for (size_t i = 0; i < call->arguments.count; i++)
        hash = add_literal(add_text(hash, arguments[i].key), &arguments[i].value);
    /* A registered plugin's code is in the program. */
    bool registered = strcmp(call->name, "plugin") == 0 && call->arguments.count &&
                      arguments->value.text && !hr_file_stamp(arguments->value.text);
    return hr_key(hash, registered ? hr_file_stamp("/proc/self/exe") : 0);
}

uint64_t hr_files_identity(const hr_source_plan *plan)
{
    uint64_t hash = 0;
    const hr_source_file *files = HR_BUF_ITEMS(*plan->files, hr_source_file);
    for (size_t i = 0; i < HR_BUF_COUNT(*plan->files, hr_source_file); i++)
        if (!files[i].stamped) hash = hr_key(hash, hr_file_stamp(files[i].path.path));
    return hash;
}

uint64_t hr_chain_identity(const hr_source_plan *plan, const hr_source *source, size_t steps)
{
    const hr_settings *settings = plan->settings;
    uint64_t hash = add_text(add_text((uint64_t)source->count, hr_version()), plan->format);
    if (source->identity) hash = add_text(hash, source->identity);
    hash = add_texts(add_texts(hash, plan->names), settings->classes);
    hash = hr_key(hr_key(hash, settings->verify), (uint64_t)settings->max_pixels);
    hash = hr_key(hash, (uint64_t)settings->max_record_bytes);
    hr_arena arena = {0};
    hr_spec formats;
    if (plan->format && hr_spec_parse(plan->format, &arena, &formats, NULL) == HR_OK)
        for (size_t i = 0; i < formats.count; i++) hash = add_call(hash, &formats.calls[i]);
    hr_arena_free(&arena);
    for (size_t i = 0; i < steps; i++) hash = add_call(hash, &plan->chain.calls[i]);
    return hash;
}
