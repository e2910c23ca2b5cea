/* TensorFlow's records: a length, its checksum, the payload and its checksum. */
#include "io/files/paths.h"
#include "io/streams/checksum.h"
#include "readers/framed/framed.h"

#include <stdlib.h>

#define HEADER 12
#define FOOTER 4
#define BAD_HEADER "no TFRecord starts here: the length has a wrong checksum"
#define BAD_PAYLOAD "the record has a wrong checksum"

static bool is_header(const uint8_t *at)
{
    return hr_masked_crc32c(at, 8) == hr_load_le32(at + 8);
}

static bool is_intact(const uint8_t *payload, size_t size)
{
    return hr_masked_crc32c(payload, size) == hr_load_le32(payload + size);
}

static bool starts_with_header(hr_bytes head)
{
    return head.size >= HEADER && is_header(head.data);
}

/* The anchor is the header of a record below 4 GiB, whose length thus ends in four zeros. */
static size_t find(const hr_framed *source, hr_bytes bytes, int64_t offset)
{
    (void)source;
    (void)offset;
    for (size_t at = 0; at + HEADER <= bytes.size; at++) {
        if (bytes.data[at + 7]) {
            const uint8_t *zero = memchr(bytes.data + at + 7, 0, bytes.size - at - HEADER + 1);
            if (!zero) break;
            at = (size_t)(zero - bytes.data) - 7;
        }
        const uint8_t *header = bytes.data + at;
        if (!hr_load_le32(header + 4) && hr_load_le32(header + 8) && is_header(header)) return at;
    }
    return bytes.size;
}

/* Reports the record at `used`, and goes on at `next` if a record starts there. */
static hr_status reject(const hr_framed *source, hr_extent *extent, size_t next, const char *why,
                        hr_block *block, hr_error *err)
{
    size_t at = extent->used;
    if (next && starts_with_header((hr_bytes){extent->data + next, extent->size - next}))
        extent->used = next;
    else
        hr_extent_recover(extent, source, at + 1);
    return hr_block_reject(block, extent->offset + (int64_t)at, err, "%s", why);
}

static hr_status split(const hr_framed *source, hr_extent *extent, hr_block *block, hr_error *err)
{
    hr_status rc = HR_OK;
    while (!rc && !extent->lost && extent->used < extent->size) {
        const uint8_t *record = extent->data + extent->used;
        size_t left = extent->size - extent->used;
        if (left < HEADER) return hr_extent_unfinished(extent, source, 0, block, err);
        if (!is_header(record)) {
            rc = reject(source, extent, 0, BAD_HEADER, block, err);
            continue;
        }
        uint64_t size = HR_MIN(hr_load_le64(record), INT64_MAX), total = HEADER + size + FOOTER;
        if (total > left) return hr_extent_unfinished(extent, source, total, block, err);
        if (!is_intact(record + HEADER, size))
            rc = reject(source, extent, extent->used + total, BAD_PAYLOAD, block, err);
        else if (hr_block_add(block, record + HEADER, size, extent->offset + (int64_t)extent->used))
            extent->used += total;
        else
            rc = hr_no_memory(err);
    }
    return rc;
}

static hr_status fetch(const hr_framed *source, int64_t file, const hr_index_entry *entry,
                       hr_arena *arena, hr_bytes *record, hr_error *err)
{
    hr_bytes bytes;
    hr_status rc = hr_input_fetch(&source->inputs.items[file], entry->offset,
                                  (size_t)entry->size + HEADER + FOOTER, arena, &bytes, err);
    if (rc) return rc;
    if (!is_header(bytes.data)) return hr_fail(err, HR_EDATA, BAD_HEADER);
    if (hr_load_le64(bytes.data) != entry->size) return hr_index_outdated(err);
    *record = (hr_bytes){bytes.data + HEADER, entry->size};
    return is_intact(record->data, record->size) ? HR_OK : hr_fail(err, HR_EDATA, BAD_PAYLOAD);
}

/* For a name such as "train-00003-of-00008": the length of what precedes the shard's number, and
 * the number of shards. 0 for other names. */
static size_t parse_shard_name(const char *path, size_t *shards)
{
    const char *name = hr_base_name(path), *of = strstr(name, "-of-"), *number = of;
    if (!of) return 0;
    while (number > name && number[-1] >= '0' && number[-1] <= '9') number--;
    if (number == of || number == name || strspn(of + 4, "0123456789") < 5) return 0;
    *shards = strtoul(of + 4, NULL, 10);
    return (size_t)(number - path);
}

/* A folder that lacks some of its shards is an unfinished copy. A glob may mean to choose. */
static hr_status note_missing_shards(const hr_source_request *request, hr_error *err)
{
    const hr_path *paths = request->paths;
    for (size_t first = 0, end; first < request->path_count; first = end) {
        size_t shards = 0;
        size_t prefix = paths[first].below ? parse_shard_name(paths[first].path, &shards) : 0;
        end = first + 1;
        while (prefix && end < request->path_count &&
               strncmp(paths[first].path, paths[end].path, prefix) == 0)
            end++;
        if (end - first >= shards) continue;
        bool noted = hr_buf_printf(request->notes,
                                   "%.*s*: only %zu of %zu shards are there; if that is meant, "
                                   "name them by this glob\n",
                                   (int)prefix, paths[first].path, end - first, shards);
        return noted ? HR_OK : hr_no_memory(err);
    }
    return HR_OK;
}

static hr_status open_tfrecord(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {HR_FRAMED_OPS, .locate = hr_framed_locate,
                                      .close = hr_framed_close};
    static const hr_framing framing = {.name = "tfrecord",
                                       .anchor_size = HEADER,
                                       .is_plain = starts_with_header,
                                       .find = find,
                                       .split = split,
                                       .fetch = fetch};
    source->ops = &ops;
    hr_status rc = hr_framed_open((hr_framed *)source, &framing, request, err);
    return rc ? rc : note_missing_shards(request, err);
}

static hr_match sniff(const hr_candidate *file)
{
    return starts_with_header(file->head) ? HR_MATCH_MAGIC : HR_MATCH_NONE;
}

static const hr_option options[] = {HR_SEQUENTIAL_OPTION, {0}};

const hr_format hr_format_tfrecord = {
    .name = "tfrecord",
    .help = "TensorFlow's records, plain or compressed, as `data`",
    .options = options,
    .source_size = sizeof(hr_framed),
    .extensions = "tfrecord|tfrecords|tfrec|record",
    .holds_records = true,
    .sniff = sniff,
    .open = open_tfrecord,
};
