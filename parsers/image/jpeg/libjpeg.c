/* A window of a JPEG through libjpeg-turbo, with the pixels that a full decode has there. */
#include "parsers/image/codecs/codec.h"

#include <setjmp.h>
#include <stdio.h>

/* jpeglib.h needs stdio.h before it. */
#include <jerror.h>
#include <jpeglib.h>

/* Smooth upsampling of chroma takes a cropped row's ends for the edges of the image. */
#define MARGIN 2
/* Each scan costs a pass over the image, however few bytes it has. Frozen: it decides which
 * files are bad. */
#define MOST_SCANS 500
/* libjpeg upsamples at most so many rows together. */
#define ROWS_AT_ONCE 4

typedef struct decoder {
    struct jpeg_decompress_struct info;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    bool verify;
    hr_status status;
    hr_error *err;
} decoder;

_Noreturn static void escape(decoder *d, hr_status status)
{
    d->status = status;
    longjmp(d->escape, 1);
}

static void on_error(j_common_ptr info)
{
    decoder *d = (decoder *)info;
    if (info->err->msg_code == JERR_OUT_OF_MEMORY) escape(d, hr_no_memory(d->err));
    char text[JMSG_LENGTH_MAX];
    info->err->format_message(info, text);
    escape(d, hr_fail(d->err, HR_EDATA, "damaged JPEG: %s", text));
}

/* Damage within a scan counts only when verifying, since a window may never reach it. */
static void on_message(j_common_ptr info, int level)
{
    int code = info->err->msg_code;
    bool harmless = level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                    code == JWRN_NOT_SEQUENTIAL ||
                    (code == JWRN_EXTRANEOUS_DATA && !((decoder *)info)->info.input_scan_number);
    if (((decoder *)info)->verify && !harmless) on_error(info);
}

static void on_progress(j_common_ptr info)
{
    decoder *d = (decoder *)info;
    if (d->info.input_scan_number > MOST_SCANS)
        escape(d, hr_fail(d->err, HR_EDATA, "the JPEG has more than %d scans", MOST_SCANS));
}

/* Where scans left coefficients out, libjpeg guesses them from the blocks around. */
static bool smooths_blocks(const struct jpeg_decompress_struct *info)
{
    for (int c = 0; info->coef_bits && c < info->num_components; c++)
        for (int k = 0; k < DCTSIZE2; k++)
            if (info->coef_bits[c][k]) return true;
    return false;
}

/* Passes over what it can above and beside the window. Returns the column that rows start at. */
static int seek_window(decoder *d, hr_rect window)
{
    if (d->verify || smooths_blocks(&d->info)) return 0;
    JDIMENSION left = HR_MAX(window.x - MARGIN, 0);
    JDIMENSION width = HR_MIN(window.x + window.width + MARGIN, (int)d->info.output_width) - left;
    jpeg_crop_scanline(&d->info, &left, &width);
    if (window.y) jpeg_skip_scanlines(&d->info, window.y);
    return (int)left;
}

/* As in Pillow: the inks are stored inverted, and no colour profile applies. */
static void render_cmyk(hr_render *render, const uint8_t *inks)
{
    uint8_t *planes = hr_render_row(render);
    for (int x = 0; x < render->window.width; x++, inks += 4) {
        for (int c = 0; c < 3; c++) {
            int covered = (255 - inks[c]) * inks[3] + 128;
            /* This divides by 255, with rounding. */
            planes[c * render->pitch + x] = (uint8_t)(inks[3] - ((covered + (covered >> 8)) >> 8));
        }
    }
    hr_render_commit(render);
}

static void read_rows(decoder *d, int left, hr_render *render, hr_arena *arena)
{
    struct jpeg_decompress_struct *info = &d->info;
    hr_rect window = render->window;
    size_t components = info->output_components;
    JSAMPROW rows[ROWS_AT_ONCE];
    for (int i = 0; i < ROWS_AT_ONCE; i++) {
        rows[i] = hr_arena_alloc(arena, info->output_width * components + 64);
        if (!rows[i]) escape(d, hr_no_memory(d->err));
    }

    int bottom = window.y + window.height, end = d->verify ? (int)info->output_height : bottom;
    for (int y = (int)info->output_scanline; y < end;) {
        int count = (int)jpeg_read_scanlines(info, rows, HR_MIN(ROWS_AT_ONCE, end - y));
        for (int i = 0; i < count; i++, y++) {
            if (y < window.y || y >= bottom) continue;
            const uint8_t *pixels = rows[i] + (window.x - left) * components;
            if (components == 4)
                render_cmyk(render, pixels);
            else
                hr_render_pixels(render, pixels);
        }
    }
}

static void decode(decoder *d, hr_bytes file, int factor, hr_render *render, hr_arena *arena)
{
    if (setjmp(d->escape)) return;
    struct jpeg_decompress_struct *info = &d->info;
    jpeg_create_decompress(info);
    info->progress = &d->progress;
    jpeg_mem_src(info, file.data, file.size);
    jpeg_read_header(info, TRUE);
    info->scale_denom = factor;
    jpeg_start_decompress(info);
    hr_rect window = render->window;
    if (window.x + window.width > (int)info->output_width ||
        window.y + window.height > (int)info->output_height ||
        HR_MIN(info->output_components, 3) != render->planes)
        escape(d, hr_fail(d->err, HR_EDATA, "damaged JPEG: its headers contradict each other"));
    read_rows(d, seek_window(d, window), render, arena);
    if (d->verify) jpeg_finish_decompress(info);
}

hr_status hr_libjpeg_read(hr_bytes file, bool verify, int factor, hr_render *render,
                          hr_arena *arena, hr_error *err)
{
    decoder d = {.progress.progress_monitor = on_progress, .verify = verify, .err = err};
    d.info.err = jpeg_std_error(&d.errors);
    d.errors.error_exit = on_error;
    d.errors.emit_message = on_message;
    decode(&d, file, factor, render, arena);
    jpeg_destroy_decompress(&d.info);
    return d.status;
}

/* ---- Finding where the pixels end ---- */

/* Past the end of the file, libjpeg reads an end marker, and warns if a scan wants more. */
static void on_message_while_measuring(j_common_ptr info, int level)
{
    if (info->err->msg_code != JWRN_JPEG_EOF) on_message(info, level);
}

static bool has_all_coefficients(const struct jpeg_decompress_struct *info)
{
    for (int c = 0; c < info->num_components; c++)
        if (!info->comp_info[c].quant_table) return false; /* its first scan sets that */
    return !smooths_blocks(info);
}

static void measure(decoder *d, hr_bytes file, size_t *size)
{
    if (setjmp(d->escape)) return;
    struct jpeg_decompress_struct *info = &d->info;
    jpeg_create_decompress(info);
    info->progress = &d->progress;
    jpeg_mem_src(info, file.data, file.size);
    jpeg_read_header(info, TRUE);
    info->buffered_image = TRUE;
    jpeg_start_decompress(info);
    int event;
    do {
        event = jpeg_consume_input(info);
        on_progress((j_common_ptr)info);
    } while (event != JPEG_REACHED_EOI &&
             (event != JPEG_SCAN_COMPLETED || !has_all_coefficients(info)));
    /* Arithmetic coding makes up what it lacks without a warning. */
    if (event == JPEG_REACHED_EOI || (info->arith_code && info->unread_marker)) return;
    if (info->unread_marker == JPEG_EOI)
        *size = file.size;
    else
        *size = file.size - info->src->bytes_in_buffer - (info->unread_marker ? 2 : 0);
}

hr_status hr_libjpeg_measure(hr_bytes file, size_t *size, hr_error *err)
{
    decoder d = {.progress.progress_monitor = on_progress, .verify = true, .err = err};
    d.info.err = jpeg_std_error(&d.errors);
    d.errors.error_exit = on_error;
    d.errors.emit_message = on_message_while_measuring;
    *size = 0;
    measure(&d, file, size);
    jpeg_destroy_decompress(&d.info);
    return d.status == HR_EDATA ? HR_OK : d.status;
}
