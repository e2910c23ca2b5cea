/* WebDataset: a tar whose neighbouring members share a key, with a field per extension. */
#include "readers/tar/tar.h"

#include "readers/tar/framing.h"

#include <stdio.h>

/* Takes the next member of the sample off a record, and gives where it starts, or NULL. */
static const uint8_t *next_member(const hr_tar *self, hr_bytes *record, hr_tar_member *member)
{
    while (hr_tar_parse(*record, false, member) == HR_TAR_MEMBER && member->end <= record->size) {
        const uint8_t *start = record->data;
        *record = (hr_bytes){start + member->end, record->size - member->end};
        if (hr_tar_takes(self, member)) return start;
    }
    return NULL;
}

static hr_status read_sample(hr_source *source, const hr_record *record, hr_sample *sample,
                             int slot, hr_error *err)
{
    hr_tar *self = (hr_tar *)source;
    hr_tar_sample into = {.tar = self, .file = record->block->file, .sample = sample, .slot = slot};
    hr_bytes rest = {record->data, record->size};
    hr_tar_member member;
    while (rest.size) {
        const uint8_t *start = next_member(self, &rest, &member);
        if (!start) break;
        if (member.end == record->size) into.alone = member.name;
        int64_t offset = record->offset + (start - record->data);
        hr_status rc = hr_tar_put_member(&into, &member, start, offset, err);
        if (rc) return rc;
    }
    return hr_tar_finish_sample(&into, err);
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    hr_bytes rest = {record->data, record->size};
    hr_tar_member member;
    hr_framed_locate(source, record, as_key, location);
    if (!record->data || !next_member((hr_tar *)source, &rest, &member)) return;
    size_t used = as_key ? 0 : strlen(location->text);
    snprintf(location->text + used, sizeof location->text - used, "%s%.*s",
             as_key ? "" : ", sample ", (int)member.key.size, (const char *)member.key.data);
}

/* The extensions of the first sample. */
static hr_status learn_fields(void *data, const hr_record *record, hr_error *err)
{
    hr_tar *self = data;
    hr_bytes rest = {record->data, record->size};
    hr_status rc = HR_OK;
    self->wanted.count = 0;
    for (hr_tar_member member; !rc && next_member(self, &rest, &member);)
        rc = hr_tar_add_field(self, member.extension, err);
    return rc || self->wanted.count ? rc : hr_fail(err, HR_EDATA, "has no extension");
}

void hr_tar_close(hr_source *source)
{
    hr_tar *self = (hr_tar *)source;
    for (int64_t i = 0; self->listings && i < self->framed.inputs.count; i++)
        hr_tar_listing_free(&self->listings[i]);
    hr_buf_free(&self->samples);
    hr_buf_free(&self->members);
    hr_lock_destroy(&self->lock);
    hr_framed_close(source);
}

static hr_status open_samples(hr_tar *self, const hr_source_request *request, hr_error *err)
{
    hr_source_request framed = *request;
    if (self->random_access == HR_TAR_TRUE) framed.index = NULL;
    hr_status rc = hr_framed_open(&self->framed, &hr_tar_framing, &framed, err);
    if (rc) return rc;
    if (self->random_access == HR_TAR_TRUE) return hr_tar_open_random_access(self, request, err);
    if (!self->stated) rc = hr_source_first(&self->framed.source, learn_fields, self, err);
    return rc ? rc : hr_tar_declare_fields(self, err);
}

static hr_status open_tar(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {HR_FRAMED_OPS, .read = read_sample, .locate = locate,
                                      .close = hr_tar_close,
                                      .set_attributes = hr_tar_set_attributes};
    hr_tar *self = (hr_tar *)source;
    hr_lock_init(&self->lock);
    source->ops = &ops;
    source->named_by_content = true;
    self->stated = self->wanted.count;
    self->notes = request->settings->notes;
    if (self->labels == HR_TAR_TRUE) {
        self->whole_files = !self->stated;
        if (self->random_access == HR_TAR_FALSE)
            return hr_fail(err, HR_EINVAL, "tar: labels=true needs random access");
        if (self->whole_files && self->optional.count)
            return hr_fail(err, HR_EINVAL,
                           "tar: optional needs fields, as in tar(jpg, labels=true)");
        self->random_access = HR_TAR_TRUE;
    }
    self->listings = hr_arena_calloc(&source->arena, request->path_count, sizeof *self->listings);
    hr_status rc = self->listings ? open_samples(self, request, err) : hr_no_memory(err);
    if (rc != HR_END) return rc;
    return hr_fail(err, HR_EDATA, "%s: holds no member with a name like KEY.EXTENSION",
                   request->paths[0].path);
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
     .offset = offsetof(hr_tar, wanted),
     .flags = HR_VARIADIC},
    {.name = "optional",
     .help = "The extensions that a sample may lack; its field is then empty",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(hr_tar, optional)},
    {.name = "ignore",
     .help = "Members or folders to leave out, by name or glob; one that starts with / is a path "
             "from the top",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(hr_tar, ignore)},
    {.name = "labels",
     .help = "Give `label` by class folders, with random access. Without fields, each file is a "
             "sample, as `data`. auto gives no labels, but notes such folders",
     .type = HR_OPT_CHOICE,
     .choices = "auto|true|false",
     .def = "auto",
     .offset = offsetof(hr_tar, labels)},
    {.name = "random_access",
     .help = "List all members first, so that those of a sample may lie apart. A compressed file "
             "is inflated into memory",
     .type = HR_OPT_CHOICE,
     .choices = "auto|true|false",
     .def = "auto",
     .offset = offsetof(hr_tar, random_access)},
    HR_SEQUENTIAL_OPTION,
    {0},
};

const hr_format hr_format_tar = {
    .name = "tar",
    .other_names = "webdataset|wds",
    .help = "WebDataset shards, plain or compressed, with a field of bytes per extension",
    .options = options,
    .source_size = sizeof(hr_tar),
    .extensions = "tar|tgz|tzst|txz|tbz|tbz2",
    .holds_records = true,
    .sniff = sniff,
    .open = open_tar,
};
