/* Judges a JPEG by its headers and its end, and picks the decoder. */
#include "parsers/image/jpeg/jpeg.h"

#include "parsers/image/codecs/stored.h"
#include "parsers/image/jpeg/baseline.h"
#include "parsers/image/jpeg/progressive.h"

enum { SOF0 = 0xC0, SOF2 = 0xC2, DHT = 0xC4, JPG = 0xC8, DAC = 0xCC, SOF15 = 0xCF };
enum { TEM = 0x01, RST0 = 0xD0, EOI = 0xD9, SOS = 0xDA, APP1 = 0xE1 };

/* Frozen: it decides which files are bad. Coded data may end with so many zero bytes. */
#define MOST_FINAL_ZEROS 4

typedef struct jpeg_headers {
    int precision, width, height, components; /* all 0 without a frame header */
    bool progressive;
    hr_bytes exif;
    size_t scan; /* where the first scan's data starts */
} jpeg_headers;

typedef struct jpeg_source {
    hr_image_source base;
    hr_decode_request request;
} jpeg_source;

static void note_segment(jpeg_headers *headers, int marker, hr_bytes body)
{
    bool frame =
        marker >= SOF0 && marker <= SOF15 && marker != DHT && marker != JPG && marker != DAC;
    if (frame && body.size >= 6 && !headers->precision) {
        headers->precision = body.data[0];
        headers->height = hr_load_be16(body.data + 1);
        headers->width = hr_load_be16(body.data + 3);
        headers->components = body.data[5];
        headers->progressive = marker == SOF2;
    }
    if (marker == APP1 && !headers->exif.data && hr_starts_with(body, "Exif\0", 6))
        headers->exif = body;
}

/* Like libjpeg, it passes over stray bytes between segments. False if no scan starts. */
static bool find_first_scan(hr_bytes file, jpeg_headers *headers)
{
    for (size_t at = 2; at + 4 <= file.size;) {
        int marker = file.data[at + 1];
        if (file.data[at] != 0xFF || marker == 0xFF || marker <= TEM ||
            (marker >= RST0 && marker <= EOI)) {
            at++;
            continue;
        }
        size_t size = HR_MAX(hr_load_be16(file.data + at + 2), 2);
        if (size > file.size - at - 2) return false;
        note_segment(headers, marker, (hr_bytes){file.data + at + 4, size - 2});
        at += 2 + size;
        if (marker == SOS) {
            headers->scan = at;
            return true;
        }
    }
    return false;
}

/* Coded data never holds the marker, and it is nearly always the last two bytes. */
static bool has_end_marker(hr_bytes file, size_t scan)
{
    for (size_t end = file.size; end >= scan + 2; end--)
        if (file.data[end - 1] == EOI && file.data[end - 2] == 0xFF) return true;
    return false;
}

static hr_status judge(const hr_decode_request *request, jpeg_headers *headers, hr_error *err)
{
    if (!find_first_scan(request->file, headers))
        return hr_fail(err, HR_EDATA, "the JPEG is cut off: it ends within its headers");
    if (!headers->width || !headers->height)
        return hr_fail(err, HR_EDATA, "damaged JPEG: its headers give no size");
    if (headers->precision != 8)
        return hr_fail(err, HR_EDATA, "the JPEG has %d bits a sample, but only 8 are supported",
                       headers->precision);
    if (headers->components != 1 && headers->components != 3 && headers->components != 4)
        return hr_fail(err, HR_EDATA, "the JPEG has %d components, not 1, 3 or 4",
                       headers->components);
    return hr_image_check_size(request, headers->width, headers->height, err);
}

/* Gives the request a copy of so many bytes of its file, which have been measured, and an end. */
static hr_status end_after(hr_decode_request *request, size_t size, hr_error *err)
{
    uint8_t *copy = hr_arena_alloc(request->arena, size + 2);
    if (!copy) return hr_no_memory(err);
    memcpy(copy, request->file.data, size);
    copy[size] = 0xFF;
    copy[size + 1] = EOI;
    request->file = (hr_bytes){copy, size + 2};
    /* Measuring has verified it, and may have taken a few bytes of the trailer along. */
    request->verify = false;
    return HR_OK;
}

/* Some cameras write their own data in place of the marker. */
static hr_status add_end_marker(hr_decode_request *request, hr_error *err)
{
    hr_bytes file = request->file;
    /* Zeros decode as well as anything, and a download that was cut off may be filled with them. */
    size_t size = file.size;
    while (!file.data[size - 1]) size--;
    size = HR_MIN(size + MOST_FINAL_ZEROS, file.size);
    hr_status status = hr_libjpeg_measure((hr_bytes){file.data, size}, &size, err);
    if (status) return status;
    if (size) return end_after(request, size, err);
    return hr_fail(err, HR_EDATA, "the JPEG is cut off: its %zu bytes hold no end marker",
                   file.size);
}

/* 0 if there is none. */
static int next_marker(hr_bytes file, size_t at)
{
    for (; at + 1 < file.size; at++)
        if (file.data[at] == 0xFF && file.data[at + 1] && file.data[at + 1] != 0xFF)
            return file.data[at + 1];
    return 0;
}

/* The end marker that was found may belong to a trailer, such as a second image, which libjpeg has
 * then taken for damage. Where it is the image's own, spare bytes before it do show damage. */
static hr_status read_without_trailer(hr_decode_request request, int factor, hr_render *render,
                                      hr_error *err)
{
    size_t size;
    if (hr_libjpeg_measure(request.file, &size, NULL)) return hr_no_memory(err);
    int marker = size ? next_marker(request.file, size) : 0;
    /* One more scan, or its table, is no trailer: it would have changed the pixels. */
    if (!marker || marker == EOI || marker == SOS || marker == DHT) return HR_EDATA;
    hr_status status = end_after(&request, size, err);
    if (status) return status;
    hr_render_rewind(render);
    return hr_libjpeg_read(request.file, false, factor, render, request.arena, err);
}

static bool is_progressive(hr_bytes file)
{
    jpeg_headers headers = {0};
    return find_first_scan(file, &headers) && headers.progressive;
}

hr_jpeg_result hr_own_jpeg_read(const hr_decode_request *request, int factor, hr_render *render)
{
    if (is_progressive(request->file)) return hr_progressive_read(request, factor, render);
    return hr_baseline_read(request, factor, render);
}

hr_jpeg_result hr_own_jpeg_index(hr_bytes file, hr_cpu_flags cpu, hr_arena *arena,
                                 hr_seek_entry *entry)
{
    if (is_progressive(file)) return hr_progressive_index(file, cpu, arena, entry);
    return hr_baseline_index(file, cpu, arena, entry);
}

static hr_status read_jpeg(hr_image_source *base, int factor, hr_render *render, hr_error *err)
{
    const hr_decode_request *request = &((jpeg_source *)base)->request;
    if (!request->verify) {
        hr_arena mark = *request->arena;
        hr_jpeg_result result = hr_own_jpeg_read(request, factor, render);
        hr_arena_rewind(request->arena, mark);
        if (result == HR_JPEG_OK) return HR_OK;
        if (result == HR_JPEG_NO_MEMORY) return hr_no_memory(err);
        hr_render_rewind(render);
    }
    hr_status status =
        hr_libjpeg_read(request->file, request->verify, factor, render, request->arena, err);
    return status == HR_EDATA ? read_without_trailer(*request, factor, render, err) : status;
}

hr_status hr_jpeg_open(const hr_decode_request *request, hr_image_source **source, hr_bytes *exif,
                       hr_error *err)
{
    jpeg_headers headers = {0};
    hr_status status = judge(request, &headers, err);
    if (status) return status;
    jpeg_source *jpeg = hr_arena_alloc(request->arena, sizeof *jpeg);
    if (!jpeg) return hr_no_memory(err);
    *jpeg = (jpeg_source){{.width = headers.width,
                           .height = headers.height,
                           .planes = headers.components == 1 ? 1 : 3,
                           .max_factor = request->fast ? 8 : 1,
                           .read = read_jpeg},
                          *request};
    if (request->exif) *exif = headers.exif;
    *source = &jpeg->base;
    if (has_end_marker(request->file, headers.scan)) return HR_OK;
    return add_end_marker(&jpeg->request, err);
}

hr_status hr_jpeg_describe(const hr_decode_request *request, hr_stored_image *image, hr_error *err)
{
    jpeg_headers headers = {0};
    hr_status status = judge(request, &headers, err);
    if (status) return status;
    image->width = headers.width;
    image->height = headers.height;
    image->bands = headers.components == 1 ? 1 : 3;
    image->dtype = HR_UINT8;
    image->model = image->bands == 1 ? HR_MODEL_GREY : HR_MODEL_RGB;
    if (request->exif) image->exif = headers.exif;
    return HR_OK;
}
