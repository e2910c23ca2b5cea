#include "parsers/audio/codec/libsndfile.h"

#include "core/base/shared_library.h"

#include <pthread.h>

#define LIBRARY "libsndfile.so.1"
#define PASSED_VALUES 4096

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
                        "WAV, Vorbis and Opus need " LIBRARY "; install the package libsndfile1");
}

static sf_count_t size_of(void *state)
{
    const hr_sndfile *file = state;
    return (sf_count_t)(file->head.size + file->body.size);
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
    sf_count_t done = 0;
    while (done < size && file->position < size_of(file)) {
        size_t at = (size_t)file->position;
        hr_bytes span = at < file->head.size ? file->head : file->body;
        if (at >= file->head.size) at -= file->head.size;
        size_t count = HR_MIN((size_t)(size - done), span.size - at);
        memcpy((uint8_t *)out + done, span.data + at, count);
        done += (sf_count_t)count;
        file->position += (int64_t)count;
    }
    return done;
}

static sf_count_t tell(void *state)
{
    return ((hr_sndfile *)state)->position;
}

hr_status hr_sndfile_open(hr_sndfile *file, const char *name, hr_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (load_failure.status) return hr_error_copy(err, &load_failure);
    hr_sndfile_close(file);
    *file = (hr_sndfile){.head = file->head, .body = file->body};
    SF_VIRTUAL_IO io = {size_of, seek, read_bytes, NULL, tell};
    file->handle = library.sf_open_virtual(&io, SFM_READ, &file->info, file);
    if (file->handle) return HR_OK;
    return hr_fail(err, HR_EDATA, "the %s file has a header that libsndfile cannot read", name);
}

void hr_sndfile_close(hr_sndfile *file)
{
    if (file->handle) library.sf_close(file->handle);
    file->handle = NULL;
}

bool hr_sndfile_seek(hr_sndfile *file, int64_t frame)
{
    if (library.sf_seek(file->handle, frame, SEEK_SET) != frame) return false;
    file->next_frame = frame;
    return true;
}

bool hr_sndfile_pass(hr_sndfile *file, int64_t frame)
{
    float unused[PASSED_VALUES];
    while (file->next_frame < frame) {
        int64_t count = HR_MIN(frame - file->next_frame, PASSED_VALUES / file->info.channels);
        if (!hr_sndfile_read(file, unused, count)) return false;
    }
    return file->next_frame == frame;
}

int64_t hr_sndfile_read(hr_sndfile *file, float *out, int64_t count)
{
    /* After a failure it might go on, from a place that depends on the sizes of the reads. */
    if (file->has_stopped) return 0;
    int64_t got = library.sf_readf_float(file->handle, out, count);
    got = HR_MAX(got, 0);
    file->has_stopped = got < count;
    file->next_frame += got;
    return got;
}
