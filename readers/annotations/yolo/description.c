/* libyaml's events are read rather than its documents, so that the depth can be limited. */
#include "readers/annotations/yolo/description.h"

#include "core/base/number.h"
#include "io/files/paths.h"
#include "io/text/class_list.h"
#include "io/text/encoding.h"

#include <inttypes.h>
#include <yaml.h>

typedef struct yaml_reader {
    yaml_parser_t parser;
    yaml_event_t event; /* the last one */
    int depth;          /* after that */
    hr_arena *arena;
    hr_buf items; /* of the list that is being read */
    hr_error *err;
} yaml_reader;

static hr_status refuse(const yaml_reader *in, const char *why)
{
    return hr_fail(in->err, HR_EDATA, "line %zu: %s", in->event.start_mark.line + 1, why);
}

static hr_status advance(yaml_reader *in)
{
    yaml_event_delete(&in->event);
    if (!yaml_parser_parse(&in->parser, &in->event)) {
        if (in->parser.error == YAML_MEMORY_ERROR) return hr_no_memory(in->err);
        if (in->parser.error == YAML_READER_ERROR)
            return hr_fail(in->err, HR_EDATA, "byte %zu: %s; save it as UTF-8",
                           in->parser.problem_offset + 1, in->parser.problem);
        return hr_fail(in->err, HR_EDATA, "line %zu: %s", in->parser.problem_mark.line + 1,
                       in->parser.problem);
    }
    yaml_event_type_t type = in->event.type;
    in->depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
    in->depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
    if (in->depth <= HR_YOLO_MAX_YAML_DEPTH) return HR_OK;
    return hr_fail(in->err, HR_EDATA, "line %zu: the nesting passes the limit of %d levels",
                   in->event.start_mark.line + 1, HR_YOLO_MAX_YAML_DEPTH);
}

/* NULL unless the last event is a plain value. */
static const char *scalar(const yaml_reader *in)
{
    return in->event.type == YAML_SCALAR_EVENT ? (const char *)in->event.data.scalar.value : NULL;
}

static bool read_integer(const yaml_reader *in, int64_t *value)
{
    const char *text = scalar(in);
    return text && hr_parse_int64(text, strlen(text), value);
}

/* Moves to the end of the value that has begun in the outermost mapping. */
static hr_status pass_over(yaml_reader *in)
{
    hr_status rc = HR_OK;
    while (!rc && in->depth > 1) rc = advance(in);
    return rc;
}

/* NULL when out of memory. */
static void *keep_items(const yaml_reader *in)
{
    void *items = hr_arena_alloc(in->arena, in->items.size);
    return items && in->items.size ? memcpy(items, in->items.data, in->items.size) : items;
}

static hr_status read_integers(yaml_reader *in, hr_ints *numbers)
{
    if (in->event.type != YAML_SEQUENCE_START_EVENT) return pass_over(in);
    for (in->items.size = 0;;) {
        hr_status rc = advance(in);
        if (rc) return rc;
        if (in->depth == 1) break;
        int64_t number;
        if (!read_integer(in, &number)) return refuse(in, "expected a whole number");
        if (!hr_buf_append(&in->items, &number, sizeof number)) return hr_no_memory(in->err);
    }
    *numbers = (hr_ints){keep_items(in), HR_BUF_COUNT(in->items, int64_t)};
    return numbers->items ? HR_OK : hr_no_memory(in->err);
}

static hr_status set_name(yaml_reader *in, int64_t number)
{
    if (!scalar(in)) return refuse(in, "expected the name of a class");
    if (number < 0 || number >= HR_YOLO_MAX_CLASSES)
        return hr_fail(in->err, HR_EDATA, "line %zu: a class's number must be from 0 to %d",
                       in->event.start_mark.line + 1, HR_YOLO_MAX_CLASSES - 1);
    const char *none = NULL;
    while (HR_BUF_COUNT(in->items, char *) <= (size_t)number)
        if (!hr_buf_append(&in->items, &none, sizeof none)) return hr_no_memory(in->err);
    const char **name = HR_BUF_ITEMS(in->items, const char *) + number;
    if (*name) return refuse(in, "this class's number has a name already");
    *name = hr_arena_strdup(in->arena, scalar(in));
    return *name ? HR_OK : hr_no_memory(in->err);
}

/* A list, or a mapping from numbers. A number that it leaves out is its own name. */
static hr_status read_names(yaml_reader *in, hr_strings *names)
{
    bool is_mapping = in->event.type == YAML_MAPPING_START_EVENT;
    in->items.size = 0;
    for (int64_t number = 0; in->depth > 1; number++) {
        hr_status rc = advance(in);
        if (!rc && in->depth == 1) break;
        if (!rc && is_mapping)
            rc = read_integer(in, &number) ? advance(in)
                                           : refuse(in, "expected the number of a class");
        if (!rc) rc = set_name(in, number);
        if (rc) return rc;
    }
    const char **items = keep_items(in);
    if (!items) return hr_no_memory(in->err);
    *names = (hr_strings){items, HR_BUF_COUNT(in->items, char *)};
    for (size_t i = 0; i < names->count; i++) {
        if (!items[i]) items[i] = hr_arena_printf(in->arena, "%zu", i);
        if (!items[i]) return hr_no_memory(in->err);
    }
    return HR_OK;
}

static hr_status read_path(yaml_reader *in, const char **path)
{
    if (!scalar(in) || !*scalar(in)) return pass_over(in);
    *path = hr_arena_strdup(in->arena, scalar(in));
    return *path ? HR_OK : hr_no_memory(in->err);
}

static hr_status read_member(yaml_reader *in, hr_yolo_description *description)
{
    enum { NAMES, KPT_SHAPE, FLIP_IDX, ROOT, TRAIN, VAL };
    int key =
        scalar(in) ? hr_choice_index("names|kpt_shape|flip_idx|path|train|val", scalar(in)) : -1;
    hr_status rc = pass_over(in);
    if (!rc) rc = advance(in);
    if (rc) return rc;
    switch (key) {
    case NAMES: return read_names(in, &description->names);
    case KPT_SHAPE: return read_integers(in, &description->kpt_shape);
    case FLIP_IDX: return read_integers(in, &description->flip_idx);
    case ROOT: return read_path(in, &description->root);
    case TRAIN: return read_path(in, &description->train);
    case VAL: return read_path(in, &description->val);
    default: return pass_over(in);
    }
}

static hr_status read_document(yaml_reader *in, hr_yolo_description *description)
{
    hr_status rc = advance(in);
    if (!rc) rc = advance(in);
    if (!rc && in->event.type == YAML_DOCUMENT_START_EVENT) rc = advance(in);
    if (rc || in->event.type != YAML_MAPPING_START_EVENT) return rc;
    for (;;) {
        rc = advance(in);
        if (rc || !in->depth) return rc;
        rc = read_member(in, description);
        if (rc) return rc;
    }
}

static hr_status read_yaml(hr_bytes text, hr_arena *arena, hr_yolo_description *description,
                           hr_error *err)
{
    yaml_reader in = {.arena = arena, .err = err};
    if (!text.size) return HR_OK;
    if (!yaml_parser_initialize(&in.parser)) return hr_no_memory(err);
    yaml_parser_set_input_string(&in.parser, text.data, text.size);
    hr_status rc = read_document(&in, description);
    if (rc == HR_EDATA) hr_error_prefix(err, "%s", description->path);
    yaml_event_delete(&in.event);
    yaml_parser_delete(&in.parser);
    hr_buf_free(&in.items);
    return rc;
}

hr_status hr_yolo_describe(hr_source *source, const char *path, hr_yolo_description *description,
                           hr_error *err)
{
    *description = (hr_yolo_description){.path = path};
    hr_buf content = {0};
    hr_status rc =
        hr_read_whole_text(source->filesystem, path, HR_YOLO_MAX_YAML_BYTES, &content, err);
    hr_bytes text = {content.data, content.size};
    if (!rc && hr_has_extension(path, "yaml|yml"))
        rc = read_yaml(text, &source->arena, description, err);
    else if (!rc)
        rc = hr_class_list_parse(path, text, &source->arena, &description->names, err);
    hr_buf_free(&content);
    return rc;
}
