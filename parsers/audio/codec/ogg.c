/* Vorbis and Opus. A long Vorbis file is cut at fixed places, and each piece gets a fresh decoder,
 * which gives the bits of one decoder for all. That takes exact seeking, which an irregular file
 * lacks, and so does Opus, whose decoder never quite forgets where it began. There, one decoder
 * goes through all that lies before a random segment. It starts with the part that was named in
 * Opus, and with the file in irregular Vorbis, where a seek may miss by most of a second. */
#include "parsers/audio/codec/libsndfile.h"
#include "parsers/audio/codec/ogg_pages.h"

#define PIECE_SECONDS 30
#define NOTED_SECONDS 120
/* Frozen: the samples of a part of an Opus file depend on it. */
#define LEAD_IN_SECONDS 1
/* Positions from another container are rounded, so the last packet may fall short of the end. */
#define MOST_MISSING_FRAMES 1024

typedef struct ogg_file {
    hr_sndfile library;
    hr_ogg_survey survey;
    bool has_pieces;
    int64_t origin; /* where the one decoder starts, if there are no pieces */
    int64_t start;  /* the frame that the decoder was started for; -1 before the first read */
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
    int64_t most_frames = survey->most_granules / granules_per_frame + MOST_MISSING_FRAMES;
    if (recording->frames < 0 || recording->frames > most_frames)
        return hr_fail(err, HR_EDATA,
                       "the %s file is damaged: it states a length that it cannot hold",
                       survey->name);
    bool is_long = recording->frames > PIECE_SECONDS * (int64_t)recording->rate;
    recording->is_sequential = !survey->is_regular || !is_long;
    ogg->has_pieces = !recording->is_sequential && !survey->is_opus;
    ogg->start = -1;
    ogg->last_seekable =
        is_long ? recording->frames - survey->tail_granules / granules_per_frame : 0;
    return HR_OK;
}

static hr_status enter_ogg(hr_recording *recording, int64_t first, int64_t count, hr_error *err)
{
    (void)count, (void)err;
    ogg_file *ogg = recording->state;
    if (ogg->survey.is_opus)
        ogg->origin = HR_MAX(first - LEAD_IN_SECONDS * (int64_t)recording->rate, 0);
    return HR_OK;
}

static hr_status start_decoder(ogg_file *ogg, int64_t start, hr_error *err)
{
    hr_sndfile *library = &ogg->library;
    hr_status status = ogg->start < 0 ? HR_OK : hr_sndfile_open(library, ogg->survey.name, err);
    ogg->start = start;
    int64_t target = HR_MAX(HR_MIN(start, ogg->last_seekable), 0);
    /* Where positions do not start at 0, only a seek makes libsndfile drop Opus's lead-in. */
    if (status || (!target && ogg->survey.is_regular) || hr_sndfile_seek(library, target))
        return status;
    return hr_sndfile_open(library, ogg->survey.name, err); /* the slow way is left */
}

/* A regular file has its checksums, and as many packets as its positions need. One that still
 * cannot be decoded was written so. */
static hr_status report_fault(const hr_recording *recording, hr_error *err)
{
    const ogg_file *ogg = recording->state;
    double seconds = (double)ogg->library.next_frame / recording->rate;
    if (recording->is_sequential || !recording->has_random_segment)
        return hr_fail(err, HR_EDATA,
                       "the %s file is damaged: libsndfile cannot decode it past %.2f seconds",
                       ogg->survey.name, seconds);
    hr_note(recording->notes,
            "a long %s file cannot be decoded past %.2f seconds, and gives silence there; "
            "`headrace check` finds such files if the chain has no random_segment",
            ogg->survey.name, seconds);
    return HR_OK;
}

static hr_status read_piece(const hr_recording *recording, int64_t start, int64_t first,
                            int64_t count, float *out, hr_error *err)
{
    ogg_file *ogg = recording->state;
    hr_sndfile *library = &ogg->library;
    hr_status status = start == ogg->start ? HR_OK : start_decoder(ogg, start, err);
    if (status) return status;
    if (first - library->next_frame > NOTED_SECONDS * (int64_t)recording->rate && !ogg->has_pieces)
        hr_note(recording->notes,
                "minutes of a long %s file are decoded only to be passed over, since a seek would "
                "give other samples; FLAC or shorter files are faster",
                ogg->survey.name);
    int64_t got = hr_sndfile_pass(library, first) ? hr_sndfile_read(library, out, count) : 0;
    memset(out + got * recording->channels, 0,
           (size_t)((count - got) * recording->channels) * sizeof *out);
    bool is_faulty = got < count && library->next_frame < recording->frames - MOST_MISSING_FRAMES;
    return is_faulty ? report_fault(recording, err) : HR_OK;
}

static hr_status read_ogg(hr_recording *recording, int64_t first, int64_t count, float *out,
                          hr_error *err)
{
    const ogg_file *ogg = recording->state;
    if (!ogg->has_pieces) return read_piece(recording, ogg->origin, first, count, out, err);
    int64_t length = PIECE_SECONDS * (int64_t)recording->rate;
    hr_status status = HR_OK;
    for (int64_t at = first, end = first + count, stop; at < end && !status; at = stop) {
        int64_t start = at / length * length;
        stop = HR_MIN(start + length, end);
        status = read_piece(recording, start, at, stop - at,
                            out + (at - first) * recording->channels, err);
    }
    return status;
}

static void close_ogg(hr_recording *recording)
{
    ogg_file *ogg = recording->state;
    if (ogg) hr_sndfile_close(&ogg->library);
}

const hr_audio_codec hr_ogg_codec = {
    .open = open_ogg, .enter = enter_ogg, .read = read_ogg, .close = close_ogg};
