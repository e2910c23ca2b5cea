/* Vorbis and Opus. What an Opus decoder gives depends a little on where it began. So a long file is
 * cut at fixed places, and each piece gets a fresh decoder, which begins somewhat earlier. */
#include "parsers/audio/codec/libsndfile.h"
#include "parsers/audio/codec/ogg_pages.h"

/* Frozen: the last bits of a long Opus file's samples depend on these. */
#define PIECE_SECONDS 30
#define LEAD_IN_SECONDS 2

typedef struct ogg_file {
    hr_sndfile library;
    hr_ogg_survey survey;
    int64_t piece; /* that the decoder was started for */
    /* In a Vorbis file's last page, libsndfile's seeking misses by the length of the padding. */
    int64_t last_seekable;
} ogg_file;

static hr_status open_ogg(hr_recording *recording, hr_error *err)
{
    ogg_file *ogg = recording->state = hr_arena_calloc(recording->arena, 1, sizeof *ogg);
    if (!ogg) return hr_no_memory(err);
    const hr_ogg_survey *survey = &ogg->survey;
    hr_status status = hr_ogg_survey_pages(recording->file, &ogg->survey, err);
    if (status) return status;
    ogg->library.body = (hr_bytes){recording->file.data, survey->size};
    status = hr_sndfile_open(&ogg->library, survey->name, err);
    if (status) return status;

    const SF_INFO *info = &ogg->library.info;
    int granules_per_frame = survey->is_opus ? HR_OPUS_GRANULE_RATE / info->samplerate : 1;
    recording->rate = info->samplerate;
    recording->channels = info->channels;
    recording->frames = survey->most_granules ? info->frames : 0;
    if (recording->frames < 0 || recording->frames > survey->most_granules / granules_per_frame)
        return hr_fail(err, HR_EDATA,
                       "the %s file is damaged: it states a length that it cannot hold",
                       survey->name);
    ogg->last_seekable = recording->frames - survey->tail_granules / granules_per_frame;
    recording->is_sequential =
        !survey->is_regular || recording->frames <= PIECE_SECONDS * (int64_t)recording->rate;
    return HR_OK;
}

static hr_status start_piece(const hr_recording *recording, ogg_file *ogg, int64_t piece,
                             hr_error *err)
{
    int64_t lead_in = ogg->survey.is_opus ? LEAD_IN_SECONDS : 0;
    int64_t start = HR_MIN((piece * PIECE_SECONDS - lead_in) * recording->rate, ogg->last_seekable);
    ogg->piece = piece;
    hr_status status = hr_sndfile_open(&ogg->library, ogg->survey.name, err);
    if (status || start <= 0 || hr_sndfile_seek(&ogg->library, start)) return status;
    return hr_sndfile_open(&ogg->library, ogg->survey.name, err); /* the slow way is left */
}

/* All pages had their checksums, and as many packets as their positions need. A packet that still
 * cannot be decoded was written so. It gives silence to the piece's end, since an error would
 * depend on which pieces are asked for. */
static hr_status read_pieces(const hr_recording *recording, int64_t first, int64_t count,
                             float *out, hr_error *err)
{
    ogg_file *ogg = recording->state;
    int64_t piece_frames = PIECE_SECONDS * (int64_t)recording->rate, channels = recording->channels;
    for (int64_t at = first, end = first + count; at < end;) {
        int64_t piece = at / piece_frames, some = HR_MIN((piece + 1) * piece_frames, end) - at;
        hr_status status = piece == ogg->piece ? HR_OK : start_piece(recording, ogg, piece, err);
        if (status) return status;
        int64_t got =
            hr_sndfile_pass(&ogg->library, at) ? hr_sndfile_read(&ogg->library, out, some) : 0;
        memset(out + got * channels, 0, (size_t)((some - got) * channels) * sizeof *out);
        out += some * channels;
        at += some;
    }
    return HR_OK;
}

static hr_status read_ogg(hr_recording *recording, int64_t first, int64_t count, float *out,
                          hr_error *err)
{
    ogg_file *ogg = recording->state;
    if (!recording->is_sequential) return read_pieces(recording, first, count, out, err);
    if (hr_sndfile_pass(&ogg->library, first) &&
        hr_sndfile_read(&ogg->library, out, count) == count)
        return HR_OK;
    return hr_fail(err, HR_EDATA, "the %s file is damaged: it cannot be decoded to its stated end",
                   ogg->survey.name);
}

static void close_ogg(hr_recording *recording)
{
    ogg_file *ogg = recording->state;
    if (ogg) hr_sndfile_close(&ogg->library);
}

const hr_audio_codec hr_ogg_codec = {.open = open_ogg, .read = read_ogg, .close = close_ogg};
