#include "parsers/image/tiff/libtiff.h"

#include "core/base/shared_library.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define LIBRARY "libtiff.so.6"
#define SPARE_TAG_BYTES (16 << 20)

hr_tiff_functions hr_tiff;
static hr_error load_failure;

static void load(void)
{
#define TIFF_SYMBOL(name) {"TIFF" #name, &hr_tiff.name},
    static const hr_symbol symbols[] = {HR_TIFF_FUNCTIONS(TIFF_SYMBOL)};
    hr_shared_library library = {
        .file = LIBRARY, .symbols = symbols, .symbol_count = HR_COUNT(symbols), .failure = HR_EIO};
    if (hr_shared_library_load(&library, &load_failure))
        hr_error_prefix(&load_failure, "TIFF needs " LIBRARY "; install the package libtiff6");
}

/* libtiff keeps a copy of each tag's values, and thousands of tags may name the same bytes. */
static bool has_too_many_copies(const hr_tiff_file *file)
{
    return file->copied > file->bytes.size + SPARE_TAG_BYTES;
}

static tmsize_t read_bytes(thandle_t handle, void *out, tmsize_t size)
{
    hr_tiff_file *file = handle;
    size_t start = HR_MIN(file->position, file->bytes.size);
    size_t count = HR_MIN((size_t)size, file->bytes.size - start);
    file->copied += count;
    if (has_too_many_copies(file)) return 0;
    if (count) memcpy(out, file->bytes.data + start, count);
    file->position += count;
    file->ran_out |= count < (size_t)size;
    return (tmsize_t)count;
}

static tmsize_t write_nothing(thandle_t handle, void *bytes, tmsize_t size)
{
    (void)handle, (void)bytes, (void)size;
    return -1;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence)
{
    hr_tiff_file *file = handle;
    if (whence != SEEK_SET) offset += whence == SEEK_CUR ? file->position : file->bytes.size;
    return file->position = offset;
}

static int close_nothing(thandle_t handle)
{
    (void)handle;
    return 0;
}

static toff_t size_of(thandle_t handle)
{
    return ((hr_tiff_file *)handle)->bytes.size;
}

/* libtiff then decodes from the bytes where they are, and never writes to them. */
static int map(thandle_t handle, void **base, toff_t *size)
{
    const hr_tiff_file *file = handle;
    *base = (void *)file->bytes.data;
    *size = file->bytes.size;
    return 1;
}

/* These two return 1, which keeps libtiff from its process-wide handlers: those print. */
HR_PRINTF(4, 0)
static int keep_error(TIFF *tiff, void *handle, const char *module, const char *format,
                      va_list args)
{
    (void)tiff, (void)module;
    hr_tiff_file *file = handle;
    if (!file->complaint.status) hr_error_vset(&file->complaint, HR_EDATA, format, args);
    return 1;
}

/* These decoders only warn of damaged data, and go on. Other warnings are about sound files too. */
static bool tells_of_damage(const char *module)
{
    static const char *const decoders[] = {"JPEGLib", "Fax", "PackBits"};
    for (size_t i = 0; module && i < HR_COUNT(decoders); i++)
        if (strncmp(module, decoders[i], strlen(decoders[i])) == 0) return true;
    return false;
}

HR_PRINTF(4, 0)
static int mark_warning(TIFF *tiff, void *handle, const char *module, const char *format,
                        va_list args)
{
    ((hr_tiff_file *)handle)->has_warned = true;
    return tells_of_damage(module) ? keep_error(tiff, handle, module, format, args) : 1;
}

hr_status hr_tiff_file_open(hr_tiff_file *file, hr_bytes bytes, hr_tiff_use use, int64_t most_bytes,
                            hr_error *err)
{
    *file = (hr_tiff_file){.bytes = bytes};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (load_failure.status) return hr_error_copy(err, &load_failure);

    TIFFOpenOptions *options = hr_tiff.OpenOptionsAlloc();
    if (!options) return hr_no_memory(err);
    hr_tiff.OpenOptionsSetMaxSingleMemAlloc(options, most_bytes);
    hr_tiff.OpenOptionsSetErrorHandlerExtR(options, keep_error, file);
    hr_tiff.OpenOptionsSetWarningHandlerExtR(options, mark_warning, file);
    const char *mode = use == HR_TIFF_TAGS ? "rm" : "r"; /* m: not mapped */
    file->handle = hr_tiff.ClientOpenExt("TIFF", mode, file, read_bytes, write_nothing, seek,
                                         close_nothing, size_of, map, NULL, options);
    hr_tiff.OpenOptionsFree(options);
    if (!file->handle || has_too_many_copies(file)) {
        hr_tiff_file_close(file);
        return hr_tiff_file_fail(file, err);
    }
    /* What it has opened in spite of a complaint has a fault only in some other tag. */
    file->complaint.status = HR_OK;
    file->has_warned = false;
    return HR_OK;
}

void hr_tiff_file_close(hr_tiff_file *file)
{
    if (file->handle) hr_tiff.Close(file->handle);
    file->handle = NULL;
}

hr_status hr_tiff_file_fail(const hr_tiff_file *file, hr_error *err)
{
    if (has_too_many_copies(file))
        return hr_fail(err, HR_EDATA,
                       "damaged TIFF: its tags hold more than %d bytes beyond the file's size",
                       SPARE_TAG_BYTES);
    if (file->ran_out) return hr_fail(err, HR_EDATA, "the TIFF is cut off");
    const char *cause = file->complaint.status ? file->complaint.message : "it cannot be decoded";
    return hr_fail(err, HR_EDATA, "the TIFF is damaged or cut off: %.*s", (int)strcspn(cause, "\n"),
                   cause);
}
