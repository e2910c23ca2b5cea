/* WebDataset: a tar whose neighbouring members share a key, with a field per extension. */
#include "core/base/span.h"
#include "readers/tar/framing.h"
#include "readers/tar/header.h"

#include <stdio.h>

#define MOST_FIELDS 32

typedef struct tar_source {
    hr_framed framed;
    hr_strings wanted; /* by field: its extensions, as "jpg;png" */
    bool stated;       /* by the user, so that other members are no surprise */
    hr_field fields[MOST_FIELDS];
} tar_source;

/* Takes the next member that has a key off a record. */
static bool next_member(hr_bytes *record, hr_tar_member *member, hr_bytes *content)
{
    while (hr_tar_parse(*record, false, member) == HR_TAR_MEMBER && member->end <= record->size) {
        *content = (hr_bytes){record->data + member->data, member->size};
        *record = (hr_bytes){record->data + member->end, record->size - member->end};
        if (member->key.size) return true;
    }
    return false;
}

/* -1 if no field takes the extension. */
static int field_of(const tar_source *self, hr_bytes extension)
{
    for (size_t f = 0; f < self->wanted.count; f++) {
        for (const char *at = self->wanted.items[f]; *at; at += *at == ';') {
            hr_bytes choice = {(const uint8_t *)at, strcspn(at, ";")};
            if (hr_bytes_alike(choice, extension)) return (int)f;
            at += choice.size;
        }
    }
    return -1;
}

static hr_status inflate_member(const tar_source *self, hr_bytes *content, hr_sample *sample,
                                hr_error *err)
{
    hr_stream *stream;
    hr_buf plain = {0};
    size_t limit = (size_t)self->framed.source.max_record_bytes + 1;
    hr_status rc = hr_stream_open_bytes(*content, HR_GZIP, &stream, err);
    if (!rc) rc = hr_stream_append(stream, limit, &plain, err);
    hr_stream_close(stream);
    if (rc == HR_OK) {
        rc = hr_fail(err, HR_EDATA, "a member inflates to more than max_record_bytes");
    } else if (rc == HR_END) {
        uint8_t *copy = hr_sample_scratch(sample, plain.size);
        rc = copy ? HR_OK : hr_no_memory(err);
        if (copy && plain.size) memcpy(copy, plain.data, plain.size);
        *content = (hr_bytes){copy, plain.size};
    }
    hr_buf_free(&plain);
    return rc;
}

/* The field that a member such as "txt.gz" is for once it is inflated, or -1. */
static int field_of_compressed(const tar_source *self, hr_bytes extension)
{
    hr_bytes suffix = hr_text_bytes(".gz");
    if (extension.size <= suffix.size) return -1;
    hr_bytes plain = {extension.data, extension.size - suffix.size};
    if (!hr_bytes_alike((hr_bytes){plain.data + plain.size, suffix.size}, suffix)) return -1;
    return field_of(self, plain);
}

static hr_status read_sample(hr_source *source, const hr_record *record, hr_sample *sample,
                             int slot, hr_error *err)
{
    const tar_source *self = (tar_source *)source;
    hr_bytes rest = {record->data, record->size}, content;
    bool seen[MOST_FIELDS] = {0};
    for (hr_tar_member member; next_member(&rest, &member, &content);) {
        hr_bytes extension = member.extension;
        int field = field_of(self, extension);
        if (field < 0 && self->stated) {
            field = field_of_compressed(self, extension);
            if (field < 0) continue;
            hr_status rc = inflate_member(self, &content, sample, err);
            if (rc) return rc;
        }
        if (field < 0)
            return hr_fail(err, HR_EDATA,
                           "has a member %s, unlike the first sample; choose the fields, as in "
                           "tar(\"jpg;png\", cls)",
                           hr_quote(extension.data, extension.size).text);
        if (seen[field])
            return hr_fail(err, HR_EDATA, "has two members for '%s'", self->wanted.items[field]);
        seen[field] = true;
        hr_sample_view_bytes(sample, slot + field, content.data, content.size);
    }
    for (int f = 0; f < source->field_count; f++)
        if (!seen[f]) return hr_fail(err, HR_EDATA, "has no member '%s'", self->wanted.items[f]);
    return HR_OK;
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    hr_bytes rest = {record->data, record->size}, content;
    hr_tar_member member;
    hr_framed_locate(source, record, as_key, location);
    if (!record->data || !next_member(&rest, &member, &content)) return;
    size_t used = as_key ? 0 : strlen(location->text);
    snprintf(location->text + used, sizeof location->text - used, "%s%.*s",
             as_key ? "" : ", sample ", (int)member.key.size, (const char *)member.key.data);
}

/* The extensions of the first sample. */
static hr_status learn_fields(void *data, const hr_record *record, hr_error *err)
{
    tar_source *self = data;
    hr_arena *arena = &self->framed.source.arena;
    const char **names = hr_arena_calloc(arena, MOST_FIELDS, sizeof *names);
    if (!names) return hr_no_memory(err);
    self->wanted.items = names;
    hr_bytes rest = {record->data, record->size}, content;
    for (hr_tar_member member; next_member(&rest, &member, &content);) {
        if (!member.extension.size || field_of(self, member.extension) >= 0) continue;
        if (self->wanted.count == MOST_FIELDS)
            return hr_fail(err, HR_EDATA, "has over %d members; choose some, as in tar(jpg, cls)",
                           MOST_FIELDS);
        char *name =
            hr_arena_strndup(arena, (const char *)member.extension.data, member.extension.size);
        if (!name) return hr_no_memory(err);
        names[self->wanted.count++] = name;
        for (; *name; name++) *name = (char)hr_lower((uint8_t)*name);
    }
    return self->wanted.count ? HR_OK : hr_fail(err, HR_EDATA, "has no extension");
}

static hr_status declare_fields(tar_source *self, hr_error *err)
{
    hr_source *source = &self->framed.source;
    if (self->wanted.count > MOST_FIELDS)
        return hr_fail(err, HR_EINVAL, "tar: takes at most %d fields", MOST_FIELDS);
    for (size_t f = 0; f < self->wanted.count; f++) {
        const char *choices = self->wanted.items[f];
        const char *name = hr_arena_strndup(&source->arena, choices, strcspn(choices, ";"));
        if (!name) return hr_no_memory(err);
        if (!*name || field_of(self, hr_text_bytes(name)) != (int)f)
            return hr_fail(err, HR_EINVAL, "tar: the field '%s' is empty or given twice", choices);
        self->fields[f] = hr_bytes_field(name);
    }
    source->fields = self->fields;
    source->field_count = (int)self->wanted.count;
    return HR_OK;
}

static hr_status open_tar(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {HR_FRAMED_OPS, .read = read_sample, .locate = locate,
                                      .close = hr_framed_close};
    tar_source *self = (tar_source *)source;
    source->ops = &ops;
    source->named_by_content = true;
    self->stated = self->wanted.count;
    hr_status rc = hr_framed_open(&self->framed, &hr_tar_framing, request, err);
    if (!rc && !self->stated) rc = hr_source_first(source, learn_fields, self, err);
    if (rc == HR_END)
        return hr_fail(err, HR_EDATA, "%s: holds no member with a name like KEY.EXTENSION",
                       request->paths[0].path);
    return rc ? rc : declare_fields(self, err);
}

static hr_match sniff(const hr_candidate *file)
{
    return hr_tar_framing.is_plain(file->head) ? HR_MATCH_MAGIC : HR_MATCH_NONE;
}

static const hr_option options[] = {
    {.name = "fields",
     .help = "The extensions to read (the first sample's). \"jpg;png\" takes either, and txt also "
             "inflates a txt.gz",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(tar_source, wanted),
     .flags = HR_VARIADIC},
    HR_SEQUENTIAL_OPTION,
    {0},
};

const hr_format hr_format_tar = {
    .name = "tar",
    .help = "WebDataset shards, plain or compressed, with a field of bytes per extension",
    .options = options,
    .source_size = sizeof(tar_source),
    .extensions = "tar|tgz|tzst|txz|tbz|tbz2",
    .holds_records = true,
    .sniff = sniff,
    .open = open_tar,
};
