/* Checking what a plugin says about itself, before any of it is used. */
#include "core/tensor/tensor.h"
#include "plugins/host.h"

#include <string.h>

#define MOST_OPTIONS 64

static hr_status check_options(const hr_plugin_option *options, size_t state_size, hr_error *err)
{
    static const size_t sizes[] = {
        [HR_PLUGIN_BOOL] = sizeof(bool),
        [HR_PLUGIN_INT] = sizeof(int64_t),
        [HR_PLUGIN_FLOAT] = sizeof(double),
        [HR_PLUGIN_STRING] = sizeof(char *),
        [HR_PLUGIN_INTS] = sizeof(hr_plugin_ints),
        [HR_PLUGIN_FLOATS] = sizeof(hr_plugin_floats),
        [HR_PLUGIN_STRINGS] = sizeof(hr_plugin_strings),
    };
    for (const hr_plugin_option *option = options; option && option->name; option++) {
        if (option - options == MOST_OPTIONS)
            return hr_fail(err, HR_EPLUGIN, "has more than %d options", MOST_OPTIONS);
        if (hr_choice_index("library|in|out", option->name) >= 0)
            return hr_fail(err, HR_EPLUGIN, "option '%s' has a name that is taken", option->name);
        size_t size = (size_t)option->type < HR_COUNT(sizes) ? sizes[option->type] : 0;
        if (!size) return hr_fail(err, HR_EPLUGIN, "option '%s' has no valid type", option->name);
        if (option->offset > state_size || size > state_size - option->offset)
            return hr_fail(err, HR_EPLUGIN, "option '%s' lies outside its state_size of %zu",
                           option->name, state_size);
    }
    return HR_OK;
}

static const char *field_fault(const hr_plugin_field *field)
{
    if (!hr_dtype_size(field->dtype)) return "has no valid dtype";
    if (field->rank < 0 || field->rank >= HR_MAX_RANK) return "needs a rank from 0 to 7";
    if (field->lod_levels < 0 || field->lod_levels > HR_MAX_LOD) return "needs 0 to 4 lod_levels";
    if (field->lod_levels && (!field->rank || field->shape[0] != HR_VARIES))
        return "is ragged, so its shape must start with HR_VARIES";
    if (field->shape[field->rank]) return "has more sizes in its shape than its rank says";
    int64_t least[HR_MAX_RANK];
    for (int d = 0; d < field->rank; d++) {
        if (field->shape[d] < 1 && field->shape[d] != HR_VARIES)
            return "needs a size of at least 1, or HR_VARIES, in each of its dimensions";
        least[d] = HR_MAX(field->shape[d], 1);
    }
    size_t bytes;
    return hr_shape_bytes(field->dtype, least, field->rank, &bytes) ? NULL : "is too large";
}

hr_status hr_plugin_check_field(const hr_plugin_field *field, hr_error *err)
{
    if (!field || !field->name || !*field->name)
        return hr_fail(err, HR_EPLUGIN, "a field has no name");
    const char *fault = field_fault(field);
    return fault ? hr_fail(err, HR_EPLUGIN, "field '%s' %s", field->name, fault) : HR_OK;
}

static hr_status check_parser(const hr_plugin_parser *parser, hr_error *err)
{
    if (!parser->parse) return hr_fail(err, HR_EPLUGIN, "its parser has no parse()");
    hr_status rc = check_options(parser->options, parser->state_size, err);
    for (const hr_plugin_field *field = parser->fields; !rc && field && field->name; field++)
        rc = hr_plugin_check_field(field, err);
    return rc;
}

static hr_status check_reader(const hr_plugin_reader *reader, hr_error *err)
{
    if (!reader->open || !reader->next)
        return hr_fail(err, HR_EPLUGIN, "its reader needs open() and next()");
    if (reader->seek && !reader->count)
        return hr_fail(err, HR_EPLUGIN, "its reader has seek(), so it needs count()");
    return check_options(reader->options, reader->state_size, err);
}

hr_status hr_plugin_check(const hr_plugin *plugin, hr_error *err)
{
    if (plugin && (plugin->abi < 1 || plugin->abi > HR_PLUGIN_ABI))
        return hr_fail(err, HR_EPLUGIN,
                       "is built for plugin ABI %u, but headrace %s has ABI %d; rebuild it against "
                       "this version's headrace/plugin.h",
                       plugin->abi, hr_version(), HR_PLUGIN_ABI);
    if (!plugin || (!plugin->parser && !plugin->reader))
        return hr_fail(err, HR_EPLUGIN, "has neither a parser nor a reader");
    hr_status rc = plugin->parser ? check_parser(plugin->parser, err) : HR_OK;
    return !rc && plugin->reader ? check_reader(plugin->reader, err) : rc;
}
