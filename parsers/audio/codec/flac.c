/* Our FLAC decoder. It decodes a run of blocks at a time, so that their subframes can be predicted
 * side by side. Checksums are compared before anything is read: all of them on opening, or for a
 * named part those of the part and of the file's end. */
#include "parsers/audio/codec/flac.h"

#include "parsers/audio/codec/flac/channels.h"
#include "parsers/audio/codec/flac/checksum.h"
#include "parsers/audio/codec/ogg_pages.h"

#define CHECKSUM_BYTES 2
/* In Ogg, a name, a version and a count of packets come before the stream. */
#define OGG_PREFIX_BYTES 9
/* Kernels need 8. More keeps the rows of a power of two from sharing sets of the cache. */
#define SPARE_VALUES 48

_Static_assert(HR_FLAC_MOST_CHANNELS <= HR_FLAC_LANES, "a run must hold a block");

typedef struct flac_decoder {
    hr_flac_stream stream;
    const hr_flac_kernels *kernels;
    bool has_all_blocks;
    size_t run_first, run_count; /* the blocks that `subframes` hold */
    hr_flac_subframe subframes[HR_FLAC_LANES];
    bool is_valid[HR_FLAC_LANES]; /* for each block of the run */
} flac_decoder;

static hr_flac_subframe *subframes_of(flac_decoder *decoder, size_t place_in_run)
{
    return decoder->subframes + place_in_run * (size_t)decoder->stream.channels;
}

/* ---- A run of blocks ---- */

/* `size` gets how far it read, with the checksum. That is past the block's bytes if they run out.
 */
static bool read_block(const flac_decoder *decoder, size_t index, hr_flac_subframe *subframes,
                       size_t *size)
{
    const hr_flac_stream *stream = &decoder->stream;
    const hr_flac_block *block = &stream->blocks[index];
    bool is_last = index + 1 == stream->block_count;
    size_t room = (is_last ? stream->bytes.size : block[1].offset) - block->offset;
    hr_flac_bits bits = {{stream->bytes.data + block->offset, room},
                         (size_t)block->header_size * 8};
    bool is_valid = true;
    for (int c = 0; is_valid && c < stream->channels; c++) {
        subframes[c].count = block->count;
        int sample_bits = stream->bits + hr_flac_is_side(block->pairing, c);
        is_valid = hr_flac_read_subframe(&subframes[c], &bits, sample_bits, decoder->kernels);
    }
    *size = (bits.position + 7) / 8 + CHECKSUM_BYTES;
    if (!is_valid || *size > room) return false;
    /* The scan has checked all of the room but the last block's. */
    return (*size == room && !is_last) || !hr_flac_remainder(0, (hr_bytes){bits.bytes.data, *size});
}

/* All that follows the prediction of short subframes. False if a sample does not fit its bits. */
static bool finish_block(const flac_decoder *decoder, size_t index, hr_flac_subframe *subframes)
{
    const hr_flac_kernels *kernels = decoder->kernels;
    for (int c = 0; c < decoder->stream.channels; c++) {
        hr_flac_subframe *subframe = &subframes[c];
        if (!subframe->is_predicted) continue;
        bool fits = hr_flac_is_long(subframe)
                        ? hr_flac_predict_long(subframe)
                        : kernels->samples_fit(subframe->values, subframe->count, subframe->bits);
        if (!fits) return false;
    }
    hr_flac_pairing pairing = decoder->stream.blocks[index].pairing;
    if (pairing == HR_FLAC_APART) return true;
    hr_flac_unpair(subframes, pairing, decoder->stream.bits);
    return kernels->samples_fit(subframes[0].values, subframes->count, subframes->bits) &&
           kernels->samples_fit(subframes[1].values, subframes->count, subframes->bits);
}

/* From block `first` on, as far as the lanes go, and no further than frame `end`. */
static void decode_run(flac_decoder *decoder, size_t first, int64_t end)
{
    const hr_flac_stream *stream = &decoder->stream;
    size_t most = HR_MIN((size_t)(HR_FLAC_LANES / stream->channels), stream->block_count - first);
    hr_flac_subframe *predicted[HR_FLAC_LANES];
    int predicted_count = 0;
    size_t count = 0;
    for (; count < most && stream->blocks[first + count].first < end; count++) {
        hr_flac_subframe *subframes = subframes_of(decoder, count);
        size_t size;
        decoder->is_valid[count] = read_block(decoder, first + count, subframes, &size);
        for (int c = 0; decoder->is_valid[count] && c < stream->channels; c++)
            if (subframes[c].is_predicted && !hr_flac_is_long(&subframes[c]))
                predicted[predicted_count++] = &subframes[c];
    }
    decoder->kernels->predict(predicted, predicted_count);
    for (size_t i = 0; i < count; i++)
        if (decoder->is_valid[i])
            decoder->is_valid[i] = finish_block(decoder, first + i, subframes_of(decoder, i));
    decoder->run_first = first;
    decoder->run_count = count;
}

/* ---- The codec ---- */

static size_t block_with(const hr_flac_stream *stream, int64_t frame)
{
    size_t low = 0, high = stream->block_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (stream->blocks[middle].first <= frame)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static hr_status read_flac(hr_recording *recording, int64_t first, int64_t count, float *out,
                           hr_error *err)
{
    flac_decoder *decoder = recording->state;
    const hr_flac_stream *stream = &decoder->stream;
    int64_t end = first + count;
    for (size_t index = block_with(stream, first); first < end; index++) {
        if (index - decoder->run_first >= decoder->run_count) decode_run(decoder, index, end);
        const hr_flac_block *block = &stream->blocks[index];
        int some = (int)(HR_MIN(end, block->first + block->count) - first);
        size_t place = index - decoder->run_first, values = (size_t)some * (size_t)stream->channels;
        if (decoder->is_valid[place]) {
            hr_flac_interleave(stream, subframes_of(decoder, place), (int)(first - block->first),
                               some, decoder->kernels, out);
        } else if (!recording->has_random_segment) {
            return hr_flac_fail_at(stream, "wrongly encoded", block->first, err);
        } else {
            memset(out, 0, values * sizeof *out);
            hr_note(
                recording->notes,
                "a FLAC file has a block at %.2f seconds whose checksum is right but whose "
                "samples are not valid, and which is read as silence; `flac -t` finds such files",
                (double)block->first / stream->rate);
        }
        first += some;
        out += values;
    }
    return HR_OK;
}

static bool allocate_subframes(flac_decoder *decoder, hr_arena *arena)
{
    const hr_flac_stream *stream = &decoder->stream;
    size_t room = (size_t)stream->largest_block + SPARE_VALUES;
    size_t count = HR_MIN(HR_FLAC_LANES, stream->block_count * (size_t)stream->channels);
    bool may_be_long = stream->bits == 32 && stream->channels == 2;
    int32_t *values = hr_arena_alloc(arena, count * room * sizeof *values);
    int64_t *longs = may_be_long ? hr_arena_alloc(arena, count * room * sizeof *longs) : NULL;
    if (!values || (may_be_long && !longs)) return false;
    for (size_t i = 0; i < count; i++) {
        decoder->subframes[i].values = values + i * room;
        decoder->subframes[i].long_values = longs ? longs + i * room : NULL;
    }
    return true;
}

static hr_status check_end(flac_decoder *decoder, hr_error *err)
{
    const hr_flac_stream *stream = &decoder->stream;
    size_t end = 0;
    if (stream->block_count) {
        const hr_flac_block *last = &stream->blocks[stream->block_count - 1];
        bool is_intact = read_block(decoder, stream->block_count - 1, decoder->subframes, &end);
        end += last->offset;
        if (!is_intact)
            return hr_flac_fail_at(stream, end > stream->bytes.size ? "cut off" : "damaged",
                                   last->first, err);
    }
    return hr_flac_check_rest(stream, end, err);
}

static hr_status list_blocks(hr_recording *recording, int64_t first, int64_t end, hr_error *err)
{
    flac_decoder *decoder = recording->state;
    hr_status status = hr_flac_list_blocks(&decoder->stream, first, end, recording->arena, err);
    return status || allocate_subframes(decoder, recording->arena) ? status : hr_no_memory(err);
}

static hr_status list_all_blocks(hr_recording *recording, hr_error *err)
{
    flac_decoder *decoder = recording->state;
    decoder->has_all_blocks = true;
    hr_status status = list_blocks(recording, 0, INT64_MAX, err);
    recording->frames = decoder->stream.frames;
    return status ? status : check_end(decoder, err);
}

static hr_status unwrap_ogg(hr_bytes file, hr_arena *arena, hr_bytes *stream, hr_error *err)
{
    hr_ogg_survey survey;
    hr_status status = hr_ogg_survey_pages(file, &survey, err);
    if (status) return status;
    uint8_t *joined = hr_arena_alloc(arena, survey.size);
    if (!joined) return hr_no_memory(err);
    size_t size = hr_ogg_join_pages((hr_bytes){file.data, survey.size}, joined);
    size_t prefix = HR_MIN(size, OGG_PREFIX_BYTES);
    *stream = (hr_bytes){joined + prefix, size - prefix};
    return HR_OK;
}

static hr_status open_flac(hr_recording *recording, hr_error *err)
{
    flac_decoder *decoder = recording->state =
        hr_arena_calloc(recording->arena, 1, sizeof *decoder);
    if (!decoder) return hr_no_memory(err);
    decoder->kernels = hr_flac_kernels_for(recording->cpu);
    hr_bytes file = hr_skip_id3(recording->file);
    hr_status status = HR_OK;
    if (hr_starts_ogg_flac(file)) status = unwrap_ogg(file, recording->arena, &file, err);
    if (!status) status = hr_flac_read_metadata(&decoder->stream, file, err);
    if (status) return status;
    recording->rate = decoder->stream.rate;
    recording->channels = decoder->stream.channels;
    recording->frames = decoder->stream.stated_frames;
    if (recording->has_named_part && recording->frames) {
        /* Each of a long file's many rows would otherwise go through all of it. */
        status = list_blocks(recording, recording->frames - 1, INT64_MAX, err);
        if (status || !check_end(decoder, NULL)) return status;
    }
    return list_all_blocks(recording, err);
}

/* Where anything is amiss, here or on opening, the list of all blocks has the last word. */
static hr_status enter_flac(hr_recording *recording, int64_t first, int64_t count, hr_error *err)
{
    const flac_decoder *decoder = recording->state;
    if (decoder->has_all_blocks) return HR_OK;
    hr_status status = list_blocks(recording, first, first + count, err);
    if (status) return status;
    const hr_flac_stream *stream = &decoder->stream;
    bool is_covered =
        stream->frames == recording->frames ||
        (stream->block_count && stream->blocks[stream->block_count - 1].first >= first + count);
    return is_covered ? HR_OK : list_all_blocks(recording, err);
}

bool hr_is_flac(hr_bytes file)
{
    file = hr_skip_id3(file);
    return hr_starts_with(file, "fLaC", 4) || hr_starts_ogg_flac(file);
}

const hr_audio_codec hr_flac_codec = {.open = open_flac, .enter = enter_flac, .read = read_flac};
