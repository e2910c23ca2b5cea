#include "core/base/shared_library.h"
#include "parsers/audio/codec/recording.h"

#include <pthread.h>
#include <sndfile.h>

#define LIBRARY "libsndfile.so.1"

#define FUNCTIONS(X) X(sf_open_virtual) X(sf_close) X(sf_seek) X(sf_readf_float)

static struct {
#define MEMBER(name) __typeof__(name) *(name);
    FUNCTIONS(MEMBER)
} library;
static hr_error load_failure;

static void load(void)
{
#define SYMBOL(name) HR_SYMBOL(library, name)
    static const hr_symbol symbols[] = {FUNCTIONS(SYMBOL)};
    hr_shared_library sndfile = {.file = HR_BUNDLED("sndfile", LIBRARY),
                                 .symbols = symbols,
                                 .symbol_count = HR_COUNT(symbols),
                                 .failure = HR_EIO};
    if (hr_shared_library_load(&sndfile, &load_failure))
        hr_error_prefix(&load_failure,
                        "this format needs " LIBRARY "; install the package libsndfile1");
}

typedef struct hr_sndfile {
    SNDFILE *handle;
    hr_bytes bytes;
    int64_t position, next_frame;
} hr_sndfile;

static sf_count_t size_of(void *state)
{
    return (sf_count_t)((hr_sndfile *)state)->bytes.size;
}

static sf_count_t seek(sf_count_t offset, int whence, void *state)
{
    hr_sndfile *file = state;
    if (whence != SEEK_SET) offset += whence == SEEK_CUR ? file->position : size_of(file);
    return offset < 0 ? -1 : (file->position = offset);
}

static sf_count_t read_bytes(void *out, sf_count_t size, void *state)
{
    hr_sndfile *file = state;
    sf_count_t count = HR_MIN(size, size_of(file) - file->position);
    if (count <= 0) return 0;
    memcpy(out, file->bytes.data + file->position, (size_t)count);
    file->position += count;
    return count;
}

static sf_count_t tell(void *state)
{
    return ((hr_sndfile *)state)->position;
}

static hr_status open_file(hr_recording *recording, hr_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (load_failure.status) return hr_error_copy(err, &load_failure);
    hr_sndfile *file = recording->state = hr_arena_calloc(recording->arena, 1, sizeof *file);
    if (!file) return hr_no_memory(err);
    file->bytes = recording->file;
    SF_VIRTUAL_IO io = {size_of, seek, read_bytes, NULL, tell};
    SF_INFO info = {0};
    file->handle = library.sf_open_virtual(&io, SFM_READ, &info, file);
    if (!file->handle) return hr_fail(err, HR_EDATA, "libsndfile cannot open it");
    recording->rate = info.samplerate;
    recording->channels = info.channels;
    recording->frames = info.frames;
    return HR_OK;
}

static hr_status read_frames(hr_recording *recording, int64_t first, int64_t count, float *out,
                             hr_error *err)
{
    hr_sndfile *file = recording->state;
    if ((first != file->next_frame && library.sf_seek(file->handle, first, SEEK_SET) != first) ||
        library.sf_readf_float(file->handle, out, count) != count)
        return hr_fail(err, HR_EDATA, "the file is damaged or cut off");
    file->next_frame = first + count;
    return HR_OK;
}

static void close_file(hr_recording *recording)
{
    hr_sndfile *file = recording->state;
    if (file && file->handle) library.sf_close(file->handle);
}

const hr_audio_codec hr_sndfile_codec = {
    .open = open_file, .read = read_frames, .close = close_file};
