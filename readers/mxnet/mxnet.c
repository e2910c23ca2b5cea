#include "readers/mxnet/mxnet.h"

#include "io/files/paths.h"
#include "readers/common/idx_sidecar.h"

#include <math.h>

/* A count of labels, one label, and two ids. */
#define IMAGE_HEADER 24

enum { WHOLE, FIRST, MIDDLE, LAST };
enum { LABEL_AUTO, LABEL_INT, LABEL_FLOATS, LABEL_NONE };

static uint32_t piece_kind(const uint8_t *piece)
{
    return hr_load_le32(piece + 4) >> 29;
}

static size_t piece_size(const uint8_t *piece)
{
    return hr_load_le32(piece + 4) & 0x1FFFFFFF;
}

static size_t piece_length(const uint8_t *piece)
{
    return HR_PIECE_HEADER + (piece_size(piece) + 3) / 4 * 4;
}

static bool starts_record(hr_bytes bytes)
{
    return bytes.size >= HR_PIECE_HEADER && hr_starts_with(bytes, HR_MXNET_MAGIC, 4) &&
           piece_kind(bytes.data) <= FIRST;
}

uint64_t hr_mxnet_length(hr_bytes bytes)
{
    for (uint64_t at = 0;;) {
        if (at + HR_PIECE_HEADER > bytes.size) return at + HR_PIECE_HEADER;
        const uint8_t *piece = bytes.data + at;
        uint32_t kind = piece_kind(piece);
        if (memcmp(piece, HR_MXNET_MAGIC, 4) != 0 || kind > LAST || (kind > FIRST) != (at > 0))
            return 0;
        at += piece_length(piece);
        if (kind == WHOLE || kind == LAST) return at;
    }
}

/* ---- Framing ---- */

static size_t find(const hr_framed *source, hr_bytes bytes, int64_t offset)
{
    (void)source;
    for (size_t at = (size_t)-offset % 4; at + HR_PIECE_HEADER <= bytes.size; at += 4)
        if (starts_record((hr_bytes){bytes.data + at, HR_PIECE_HEADER})) return at;
    return bytes.size;
}

/* There are no checksums. But no valid record holds an anchor, so a wrong length shows either as
 * one inside the record, or as none after it. */
static hr_status split(const hr_framed *source, hr_extent *extent, hr_block *block, hr_error *err)
{
    hr_status rc = HR_OK;
    while (!rc && !extent->lost && extent->used < extent->size) {
        hr_bytes rest = {extent->data + extent->used, extent->size - extent->used};
        int64_t offset = extent->offset + (int64_t)extent->used;
        uint64_t length = hr_mxnet_length(rest);
        bool followed = length == rest.size ||
                        (length < rest.size &&
                         starts_record((hr_bytes){rest.data + length, rest.size - length}));
        hr_bytes inside = {rest.data + 1, HR_MIN(length + HR_PIECE_HEADER - 1, rest.size) - 1};
        if (!length || (!followed && find(source, inside, offset + 1) < inside.size) ||
            (length > rest.size && extent->closed && !extent->ends_file)) {
            rc = hr_block_reject(block, offset, err, "no valid MXNet record starts here");
            hr_extent_recover(extent, source, extent->used + 1);
        } else if (length > rest.size) {
            return hr_extent_unfinished(extent, source, length, block, err);
        } else {
            if (!hr_block_add(block, rest.data, length, offset)) rc = hr_no_memory(err);
            extent->used += length;
        }
    }
    return rc;
}

static hr_status fetch(const hr_framed *source, int64_t file, const hr_index_entry *entry,
                       hr_arena *arena, hr_bytes *record, hr_error *err)
{
    hr_status rc =
        hr_input_fetch(&source->inputs.items[file], entry->offset, entry->size, arena, record, err);
    if (rc || (record->size && hr_mxnet_length(*record) == record->size)) return rc;
    return hr_fail(err, HR_EDATA, "no valid MXNet record starts here");
}

/* ---- Fields ---- */

/* False when out of memory. */
static bool join_pieces(hr_bytes record, hr_arena *arena, hr_bytes *payload)
{
    *payload = (hr_bytes){record.data + HR_PIECE_HEADER, piece_size(record.data)};
    if (piece_kind(record.data) == WHOLE) return true;
    uint8_t *joined = hr_arena_alloc(arena, record.size), *end = joined;
    if (!joined) return false;
    for (size_t at = 0; at < record.size; at += piece_length(record.data + at)) {
        const uint8_t *piece = record.data + at;
        if (at) end = mempcpy(end, piece, 4);
        end = mempcpy(end, piece + HR_PIECE_HEADER, piece_size(piece));
    }
    *payload = (hr_bytes){joined, (size_t)(end - joined)};
    return true;
}

/* Takes the header and the labels off the payload. */
static hr_status take_labels(hr_bytes *payload, hr_bytes *labels, hr_error *err)
{
    size_t count = payload->size < IMAGE_HEADER ? 0 : hr_load_le32(payload->data);
    size_t start = IMAGE_HEADER + 4 * count;
    if (start > payload->size)
        return hr_fail(err, HR_EDATA,
                       "the record is too short for an image header; mxnet(label=none) reads "
                       "records that have none");
    *labels = count ? (hr_bytes){payload->data + IMAGE_HEADER, 4 * count}
                    : (hr_bytes){payload->data + 4, 4};
    *payload = (hr_bytes){payload->data + start, payload->size - start};
    return HR_OK;
}

static bool as_class(hr_bytes labels, int64_t *class)
{
    float value;
    memcpy(&value, labels.data, sizeof value);
    if (labels.size != sizeof value || value != floorf(value) || fabsf(value) > 0x1p62f)
        return false;
    *class = (int64_t)value;
    return true;
}

hr_status hr_mxnet_unpack(const hr_mxnet *self, hr_bytes record, hr_sample *sample, int slot,
                          hr_error *err)
{
    hr_bytes payload, labels = {0};
    if (!join_pieces(record, &sample->scratch, &payload)) return hr_no_memory(err);
    hr_status rc = self->label == LABEL_NONE ? HR_OK : take_labels(&payload, &labels, err);
    hr_sample_view_bytes(sample, slot, payload.data, payload.size);
    if (rc || !labels.data) return rc;
    if (self->label == LABEL_FLOATS) {
        hr_sample_view(sample, slot + 1, labels.data,
                       (int64_t[HR_MAX_RANK]){(int64_t)labels.size / 4});
        return HR_OK;
    }
    int64_t *class = hr_sample_output(sample, slot + 1, NULL);
    if (!class) return hr_no_memory(err);
    if (as_class(labels, class)) return HR_OK;
    return hr_fail(err, HR_EDATA, "the label is not one whole number; use mxnet(label=floats)");
}

static hr_status read_record(hr_source *source, const hr_record *record, hr_sample *sample,
                             int slot, hr_error *err)
{
    return hr_mxnet_unpack((hr_mxnet *)source, (hr_bytes){record->data, record->size}, sample, slot,
                           err);
}

static hr_status learn_label(void *data, const hr_record *record, hr_error *err)
{
    hr_mxnet *self = data;
    hr_arena arena = {0};
    hr_bytes bytes = {record->data, record->size}, payload, labels;
    int64_t class;
    hr_status rc =
        record->block ? HR_OK : hr_mxnet_fetch(self, record->offset, &arena, &bytes, err);
    if (!rc && !join_pieces(bytes, &arena, &payload)) rc = hr_no_memory(err);
    if (!rc) rc = take_labels(&payload, &labels, err);
    if (!rc) self->label = as_class(labels, &class) ? LABEL_INT : LABEL_FLOATS;
    hr_arena_free(&arena);
    return rc;
}

static hr_status open_mxnet(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {HR_FRAMED_OPS, .read = read_record,
                                      .locate = hr_framed_locate, .close = hr_framed_close};
    static const hr_framing framing = {.name = "mxnet",
                                       .anchor_size = HR_PIECE_HEADER,
                                       .is_plain = starts_record,
                                       .find = find,
                                       .split = split,
                                       .fetch = fetch};
    hr_mxnet *self = (hr_mxnet *)source;
    source->ops = &ops;
    bool indexed = true;
    for (size_t i = 0; i < request->path_count; i++)
        indexed &= hr_has_extension(request->paths[i].path, "idx");
    hr_source_request data;
    hr_status rc = hr_request_data_files(request, "rec", &source->arena, &data, err);
    if (!rc)
        rc = indexed ? hr_mxnet_open_indexed(self, &data, err)
                     : hr_framed_open(&self->framed, &framing, &data, err);
    if (!rc && self->label == LABEL_AUTO) rc = hr_source_first(source, learn_label, self, err);
    self->fields[0] = hr_bytes_field("data");
    self->fields[1] = self->label == LABEL_FLOATS
                          ? (hr_field){"label", HR_FLOAT32, 1, {HR_VARIES}, 1}
                          : hr_scalar_field("label", HR_INT64);
    source->fields = self->fields;
    source->field_count = self->label == LABEL_NONE ? 1 : 2;
    source->classes = request->settings->classes;
    return rc == HR_END ? HR_OK : rc;
}

static hr_match sniff(const hr_candidate *file)
{
    bool index = hr_has_extension(file->path, "idx") &&
                 hr_sidecar_starts_with(file->filesystem, file->path, "rec", HR_MXNET_MAGIC, 4);
    return index || starts_record(file->head) ? HR_MATCH_MAGIC : HR_MATCH_NONE;
}

static const hr_option options[] = {
    {.name = "label",
     .help = "One int64, or ragged float32; `auto` goes by the first record, and `none` is for "
             "records with no image header",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(hr_mxnet, label),
     .def = "auto",
     .choices = "auto|int|floats|none"},
    {0},
};

const hr_format hr_format_mxnet = {
    .name = "mxnet",
    .help = "MXNet's .rec as `data` and `label`; named by its .idx, it is addressable",
    .options = options,
    .source_size = sizeof(hr_mxnet),
    .extensions = "rec",
    .sidecars = "rec",
    .holds_records = true,
    .sniff = sniff,
    .open = open_mxnet,
};
