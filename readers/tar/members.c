#include "core/step/text.h"
#include "io/files/url.h"
#include "readers/tar/sparse.h"
#include "readers/tar/tar.h"

#include <inttypes.h>

/* ---- Fields ---- */

int hr_tar_field_of(hr_strings fields, hr_bytes extension)
{
    for (size_t f = 0; f < fields.count; f++) {
        for (const char *at = fields.items[f]; *at; at += *at == ';') {
            hr_bytes choice = {(const uint8_t *)at, strcspn(at, ";")};
            if (hr_bytes_alike(choice, extension)) return (int)f;
            at += choice.size;
        }
    }
    return -1;
}

hr_status hr_tar_add_field(hr_tar *self, hr_bytes extension, hr_error *err)
{
    hr_strings *wanted = &self->wanted;
    if (!extension.size || hr_tar_field_of(*wanted, extension) >= 0) return HR_OK;
    if (wanted->count >= HR_TAR_MOST_FIELDS)
        return hr_fail(err, HR_EDATA,
                       "has over %d members; choose some, as in tar(jpg, cls), or if each is a "
                       "sample in a class folder, give tar(labels=true)",
                       HR_TAR_MOST_FIELDS);
    hr_arena *arena = &self->framed.source.arena;
    const char **names = hr_arena_calloc(arena, wanted->count + 1, sizeof *names);
    char *name = hr_arena_strndup(arena, (const char *)extension.data, extension.size);
    if (!names || !name) return hr_no_memory(err);
    if (wanted->count) memcpy(names, wanted->items, wanted->count * sizeof *names);
    names[wanted->count++] = name;
    wanted->items = names;
    for (; *name; name++) *name = (char)hr_lower((uint8_t)*name);
    return HR_OK;
}

/* The field whose first extension is also the first of "jpg;png", or -1. */
static int field_named(const hr_tar *self, const char *choices)
{
    hr_bytes name = {(const uint8_t *)choices, strcspn(choices, ";")};
    return hr_tar_field_of(self->wanted, name);
}

hr_status hr_tar_declare_fields(hr_tar *self, hr_error *err)
{
    hr_source *source = &self->framed.source;
    if (self->wanted.count > HR_TAR_MOST_FIELDS)
        return hr_fail(err, HR_EINVAL, "tar: takes at most %d fields", HR_TAR_MOST_FIELDS);
    uint64_t optional = 0;
    for (size_t i = 0; i < self->optional.count; i++) {
        const char *choices = self->optional.items[i];
        if (field_named(self, choices) < 0) {
            hr_status rc = hr_tar_add_field(self, hr_text_bytes(choices), err);
            if (rc) return rc;
        }
        int field = field_named(self, choices);
        if (field < 0) return hr_fail(err, HR_EINVAL, "tar: an optional field is empty");
        optional |= (uint64_t)1 << field;
    }
    for (size_t f = 0; f < self->wanted.count; f++) {
        const char *choices = self->wanted.items[f];
        const char *name = hr_arena_strndup(&source->arena, choices, strcspn(choices, ";"));
        if (!name) return hr_no_memory(err);
        if (!*name || field_named(self, name) != (int)f)
            return hr_fail(err, HR_EINVAL, "tar: the field '%s' is empty or given twice", choices);
        self->fields[f] = hr_bytes_field(name);
    }
    self->required = (((uint64_t)1 << self->wanted.count) - 1) & ~optional;
    source->fields = self->fields;
    source->field_count = (int)self->wanted.count;
    return HR_OK;
}

/* Whether each choice, as in "txt;caption.json", ends in an extension of text. */
static bool are_text(const char *choices)
{
    static const char *const known[] = {"txt",   "text", "transcript", "cls", "json",
                                        "jsonl", "csv",  "tsv",        "md"};
    for (const char *at = choices; *at; at += *at == ';') {
        const char *end = at + strcspn(at, ";"), *last = end;
        while (last > at && last[-1] != '.') last--;
        hr_bytes extension = {(const uint8_t *)last, (size_t)(end - last)};
        bool is_known = false;
        for (size_t i = 0; i < sizeof known / sizeof *known; i++)
            is_known |= hr_bytes_alike(extension, hr_text_bytes(known[i]));
        if (!is_known) return false;
        at = end;
    }
    return true;
}

hr_status hr_tar_set_attributes(const hr_source *source, hr_binder *binder, int slot, hr_error *err)
{
    const hr_tar *self = (const hr_tar *)source;
    hr_status rc = HR_OK;
    for (size_t f = 0; !rc && !self->whole_files && f < self->wanted.count; f++)
        rc = hr_bind_set_text(binder, slot + (int)f, are_text(self->wanted.items[f]), err);
    return rc;
}

/* The field that a member such as "txt.gz" is for once it is inflated, or -1. */
static int field_of_compressed(const hr_tar *self, hr_bytes extension)
{
    hr_bytes suffix = hr_text_bytes(".gz");
    if (extension.size <= suffix.size) return -1;
    hr_bytes plain = {extension.data, extension.size - suffix.size};
    if (!hr_bytes_alike((hr_bytes){plain.data + plain.size, suffix.size}, suffix)) return -1;
    return hr_tar_field_of(self->wanted, plain);
}

bool hr_tar_wants(const hr_tar *self, hr_bytes extension)
{
    return hr_tar_field_of(self->wanted, extension) >= 0 ||
           field_of_compressed(self, extension) >= 0;
}

/* ---- The content of a member ---- */

static hr_status inflate_member(const hr_tar_sample *into, hr_bytes *content, hr_error *err)
{
    hr_stream *stream;
    hr_buf plain = {0};
    size_t limit = (size_t)into->tar->framed.source.max_record_bytes + 1;
    hr_status rc = hr_stream_open_bytes(*content, HR_GZIP, &stream, err);
    if (!rc) rc = hr_stream_append(stream, limit, &plain, err);
    hr_stream_close(stream);
    if (rc == HR_OK) {
        rc = hr_fail(err, HR_EDATA, "a member inflates to more than max_record_bytes");
    } else if (rc == HR_END) {
        uint8_t *copy = hr_sample_scratch(into->sample, plain.size);
        rc = copy ? HR_OK : hr_no_memory(err);
        if (copy && plain.size) memcpy(copy, plain.data, plain.size);
        *content = (hr_bytes){copy, plain.size};
    }
    hr_buf_free(&plain);
    return rc;
}

static hr_status fetch(const hr_tar_sample *into, const hr_tar_entry *entry, hr_tar_member *member,
                       const uint8_t **start, hr_error *err)
{
    const hr_framed *framed = &into->tar->framed;
    const hr_input *input = &framed->inputs.items[into->file];
    if (entry->length > framed->source.max_record_bytes)
        return hr_fail(err, HR_EDATA, "a member is longer than max_record_bytes (%" PRId64 ")",
                       framed->source.max_record_bytes);
    hr_bytes bytes;
    hr_status rc = hr_input_fetch(input, entry->offset, (size_t)entry->length,
                                  &into->sample->scratch, &bytes, err);
    if (rc) return rc;
    *start = bytes.data;
    if (hr_tar_parse(bytes, true, member) == HR_TAR_MEMBER && member->end == bytes.size &&
        member->kind == entry->kind)
        return HR_OK;
    return hr_fail(err, HR_EIO, "%s: the file has changed since it was opened", input->path);
}

static hr_status stored_content(const hr_tar_sample *into, const hr_tar_member *member,
                                const uint8_t *start, hr_bytes *content, hr_error *err)
{
    *content = (hr_bytes){start + member->data, member->size};
    if (member->kind == HR_TAR_FILE) return HR_OK;
    return hr_tar_expand(start, member, into->tar->framed.source.max_record_bytes,
                         &into->sample->scratch, content, err);
}

static hr_status bad_link(const hr_tar_member *link, const char *cause, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "its member %s is a link to %s, which %s",
                   hr_quote(link->name.data, link->name.size).text,
                   hr_quote(link->link.data, link->link.size).text, cause);
}

/* A file is listed when its first link is met. A stream cannot go back, and a thread that parses
 * must not wait for a network. */
static hr_status linked_content(const hr_tar_sample *into, const hr_tar_member *link,
                                int64_t offset, hr_bytes *content, hr_error *err)
{
    hr_tar *self = into->tar;
    const hr_input *input = &self->framed.inputs.items[into->file];
    hr_tar_listing *listing = &self->listings[into->file];
    if (self->random_access != HR_TAR_TRUE && (input->compression || hr_is_url(input->path)))
        return bad_link(link, "in a compressed or remote file needs tar(random_access=true)", err);
    hr_lock_acquire(&self->lock);
    hr_status rc = listing->complete ? HR_OK : hr_tar_list(input, listing, err);
    hr_lock_release(&self->lock);
    if (rc) return rc;
    const hr_tar_entry *entry = hr_tar_entry_at(listing, offset);
    if (!entry || entry->target < 0)
        return bad_link(link, "is no file of this archive; make that with `tar --dereference`",
                        err);
    hr_tar_member target;
    const uint8_t *start;
    rc = fetch(into, &hr_tar_entries(listing)[entry->target], &target, &start, err);
    return rc ? rc : stored_content(into, &target, start, content, err);
}

/* ---- Samples ---- */

/* A member that is alone may be no sample, or only a part of one. */
static hr_status advise_on_lone_member(const hr_tar_sample *into, hr_error *err)
{
    if (!into->alone.size) return HR_EDATA;
    hr_tar_advise_ignoring(into->tar, into->alone, err);
    if (into->tar->random_access != HR_TAR_TRUE)
        hr_error_append(err, "; if its members are not adjacent, give tar(random_access=true)");
    return HR_EDATA;
}

static hr_status unexpected(const hr_tar_sample *into, hr_bytes extension, hr_error *err)
{
    hr_quoted quoted = hr_quote(extension.data, extension.size);
    hr_error_set(err, HR_EDATA,
                 "has a member %s, unlike the first sample; choose the fields, as in "
                 "tar(\"jpg;png\", cls)",
                 quoted.text);
    if (!into->alone.size)
        hr_error_append(err, "; if only some samples have it, give tar(optional=%s)", quoted.text);
    return advise_on_lone_member(into, err);
}

hr_status hr_tar_put_member(hr_tar_sample *into, const hr_tar_member *member, const uint8_t *start,
                            int64_t offset, hr_error *err)
{
    const hr_tar *self = into->tar;
    int field = self->whole_files ? 0 : hr_tar_field_of(self->wanted, member->extension);
    bool compressed = field < 0;
    if (compressed) {
        if (!self->stated && member->kind == HR_TAR_SYMBOLIC_LINK) {
            hr_tar_note_passed_link(self, into->file, member->name, false);
            return HR_OK;
        }
        if (!self->stated) return unexpected(into, member->extension, err);
        field = field_of_compressed(self, member->extension);
        if (field < 0) return HR_OK;
    }
    hr_bytes content;
    hr_status rc = hr_tar_is_link(member->kind)
                       ? linked_content(into, member, offset, &content, err)
                       : stored_content(into, member, start, &content, err);
    if (!rc && compressed) rc = inflate_member(into, &content, err);
    if (rc) return rc;
    if (into->seen >> field & 1)
        return hr_fail(err, HR_EDATA, "has two members for '%s'", self->wanted.items[field]);
    into->seen |= (uint64_t)1 << field;
    hr_sample_view_bytes(into->sample, into->slot + field, content.data, content.size);
    return HR_OK;
}

hr_status hr_tar_put_entry(hr_tar_sample *into, const hr_tar_entry *entry, hr_error *err)
{
    const hr_tar *self = into->tar;
    if (self->stated) { /* a member that no field takes is not even read */
        hr_bytes extension = hr_text_bytes(entry->name + entry->key_size + 1);
        if (!hr_tar_wants(self, extension)) return HR_OK;
    }
    hr_tar_member member;
    const uint8_t *start;
    hr_status rc = fetch(into, entry, &member, &start, err);
    return rc ? rc : hr_tar_put_member(into, &member, start, entry->offset, err);
}

hr_status hr_tar_finish_sample(hr_tar_sample *into, hr_error *err)
{
    static const uint8_t nothing[HR_PAD];
    const hr_tar *self = into->tar;
    for (size_t f = 0; f < self->wanted.count; f++) {
        if (into->seen >> f & 1) continue;
        if (self->required >> f & 1) {
            hr_error_set(err, HR_EDATA,
                         "has no member '%s'; if samples may lack it, give tar(optional=\"%s\")",
                         self->wanted.items[f], self->fields[f].name);
            return advise_on_lone_member(into, err);
        }
        hr_sample_view_bytes(into->sample, into->slot + (int)f, nothing, 0);
    }
    return HR_OK;
}
