#include "readers/zip/member.h"

#include "core/base/wide_vectors.h"
#include "io/streams/checksum.h"
#include "readers/index/indexed.h"

#include <inttypes.h>
#include <isa-l/igzip_lib.h>

enum { STORED = 0, DEFLATED = 8 };

/* Deflate needs at least two bits for a match of 258 bytes. */
#define LARGEST_RATIO 1032
/* A local header's name and extra fields. */
#define LONGEST_HEADER (HR_ZIP_LOCAL_BYTES + 2 * UINT16_MAX)
#define LEAST_PIECE ((size_t)16 << 10)
#define LARGEST_PIECE ((size_t)4 << 20)

bool hr_zip_is_compressed(const hr_zip_member *member)
{
    return member->method != STORED;
}

static const char *method_name(uint16_t method)
{
    switch (method) {
    case 9: return "Deflate64";
    case 12: return "bzip2";
    case 14: return "LZMA";
    case 93: return "zstd";
    case 95: return "xz";
    case 98: return "PPMd";
    default: return "an unknown method";
    }
}

hr_status hr_zip_member_check(const hr_zip_member *member, hr_error *err)
{
    if (member->is_encrypted)
        return hr_fail(err, HR_EDATA, "is encrypted; unpack the archive with its password");
    if (member->is_link)
        return hr_fail(err, HR_EDATA, "is a symbolic link; make the archive without `zip -y`");
    if (member->method != STORED && member->method != DEFLATED)
        return hr_fail(err, HR_EDATA,
                       "is compressed with %s, and only deflate is read; unpack the archive",
                       method_name(member->method));
    /* No writer makes data more than twice as long. */
    bool agree = member->method == STORED
                     ? member->size == member->stored_size
                     : member->size / LARGEST_RATIO <= member->stored_size &&
                           (member->stored_size - UINT16_MAX) / 2 <= member->size;
    if (agree) return HR_OK;
    return hr_fail(err, HR_EDATA, "is corrupt: its %" PRId64 " bytes cannot hold %" PRId64,
                   member->stored_size, member->size);
}

static hr_status measure_header(const hr_zip_member *member, const uint8_t *header, int64_t *size,
                                hr_error *err)
{
    *size = HR_ZIP_LOCAL_BYTES + hr_load_le16(header + 26) + hr_load_le16(header + 28);
    bool fits = *size + member->stored_size <= member->end - member->offset;
    if (fits && memcmp(header, HR_ZIP_LOCAL_MAGIC, 4) == 0) return HR_OK;
    return hr_fail(err, HR_EDATA, "its header at offset %" PRId64 " is corrupt", member->offset);
}

/* No checksum covers the directory, and a name there gives the label. */
static hr_status check_name(const hr_zip_member *member, const uint8_t *header, hr_error *err)
{
    hr_bytes name = {header + HR_ZIP_LOCAL_BYTES, hr_load_le16(header + 26)};
    if (!member->name_hash || member->name_hash == hr_zip_name_hash(name)) return HR_OK;
    return hr_fail(err, HR_EDATA, "is corrupt: its own header calls it %s",
                   hr_quote(name.data, name.size).text);
}

static hr_status check_crc(const hr_zip_member *member, uint32_t crc, hr_error *err)
{
    return crc == member->crc ? HR_OK : hr_fail(err, HR_EDATA, "has a wrong CRC-32");
}

static hr_status bad_deflate(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "its deflate data is corrupt, or not of the stated size");
}

/* ---- All at once ---- */

static hr_status inflate_into(hr_bytes stored, int64_t size, hr_sample *sample, int slot,
                              hr_error *err)
{
    if (stored.size > UINT32_MAX) return bad_deflate(err);
    struct inflate_state *state = hr_sample_scratch(sample, sizeof *state);
    uint8_t *into = state ? hr_sample_output(sample, slot, &size) : NULL;
    if (!into) return hr_no_memory(err);
    isal_inflate_init(state);
    state->next_in = (uint8_t *)stored.data;
    state->avail_in = (uint32_t)stored.size;
    state->next_out = into;
    state->avail_out = (uint32_t)size;
    int result = isal_inflate_stateless(state);
    hr_clear_wide_vectors();
    return result == ISAL_DECOMP_OK && !state->avail_out ? HR_OK : bad_deflate(err);
}

hr_status hr_zip_member_read(const hr_input *input, const hr_zip_member *member, hr_sample *sample,
                             int slot, hr_error *err)
{
    int64_t header,
        span = HR_MIN(member->end - member->offset, LONGEST_HEADER + member->stored_size);
    hr_bytes bytes;
    hr_status rc =
        hr_input_fetch(input, member->offset, (size_t)span, &sample->scratch, &bytes, err);
    if (!rc) rc = measure_header(member, bytes.data, &header, err);
    if (!rc) rc = check_name(member, bytes.data, err);
    if (rc) return rc;
    hr_bytes stored = {bytes.data + header, (size_t)member->stored_size};
    if (member->method == STORED)
        hr_sample_view_bytes(sample, slot, stored.data, stored.size);
    else
        rc = inflate_into(stored, member->size, sample, slot, err);
    if (rc) return rc;
    hr_bytes content = hr_sample_bytes(sample, slot);
    return check_crc(member, hr_crc32(content.data, content.size), err);
}

/* ---- Piece by piece ---- */

hr_status hr_zip_member_find(const hr_input *input, const hr_zip_member *member, int64_t *start,
                             hr_error *err)
{
    uint8_t header[HR_ZIP_LOCAL_BYTES];
    int64_t size = 0;
    hr_status rc = hr_file_read(input->file, member->offset, header, sizeof header, err);
    if (!rc) rc = measure_header(member, header, &size, err);
    *start = member->offset + size;
    return rc;
}

typedef struct extraction {
    struct inflate_state *state; /* NULL for a stored member */
    uint8_t *into;
    size_t size, done;
    uint32_t crc;
} extraction;

static void take_stored(extraction *job, hr_bytes piece)
{
    size_t size = HR_MIN(piece.size, job->size - job->done);
    if (job->into) memcpy(job->into + job->done, piece.data, size);
    job->crc = hr_crc32_extend(job->crc, piece.data, size);
    job->done += size;
}

static hr_status take_deflated(extraction *job, hr_bytes piece, hr_error *err)
{
    struct inflate_state *state = job->state;
    state->next_in = (uint8_t *)piece.data;
    state->avail_in = (uint32_t)piece.size;
    for (bool moves = true; moves && job->done < job->size;) {
        uint32_t available = state->avail_in;
        uint8_t *start = state->next_out = job->into + job->done;
        state->avail_out = (uint32_t)HR_MIN(job->size - job->done, LARGEST_PIECE);
        if (isal_inflate(state) != ISAL_DECOMP_OK) return bad_deflate(err);
        size_t made = (size_t)(state->next_out - start);
        job->crc = hr_crc32_extend(job->crc, start, made);
        job->done += made;
        moves = made || state->avail_in < available;
    }
    return HR_OK;
}

hr_status hr_zip_member_extract(const hr_input *input, const hr_zip_member *member, uint8_t *into,
                                size_t size, hr_error *err)
{
    int64_t at;
    hr_status rc = hr_zip_member_find(input, member, &at, err);
    if (rc) return rc;
    extraction job = {.into = into, .size = size};
    if (member->method == DEFLATED) {
        job.state = hr_malloc(sizeof *job.state);
        if (!job.state) return hr_no_memory(err);
        isal_inflate_init(job.state);
    }
    hr_file_window window = {.file = input->file};
    size_t step = HR_MIN(HR_MAX(size, LEAST_PIECE), LARGEST_PIECE);
    for (int64_t end = at + member->stored_size; !rc && job.done < size && at < end;
         at += (int64_t)step) {
        hr_bytes piece;
        size_t wanted = HR_MIN(step, (size_t)(end - at));
        rc = hr_file_window_read(&window, at, wanted, &piece, err);
        piece.size = wanted;
        if (!rc && job.state) rc = take_deflated(&job, piece, err);
        if (!rc && !job.state) take_stored(&job, piece);
    }
    hr_clear_wide_vectors();
    hr_buf_free(&window.buffer);
    hr_free(job.state);
    if (!rc && job.done < size) rc = bad_deflate(err);
    return rc || (int64_t)size < member->size ? rc : check_crc(member, job.crc, err);
}
