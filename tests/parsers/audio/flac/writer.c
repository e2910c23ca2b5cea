#include "tests/parsers/audio/flac/writer.h"

#include "core/random/rng.h"

#include <stdlib.h>

enum { LEFT_SIDE = 8, SIDE_RIGHT, MID_SIDE };
/* How blocks are numbered. The last is how early encoders numbered blocks that vary. */
enum { BY_BLOCK, BY_FRAME, BY_FRAME_UNFLAGGED };

typedef struct flac_writer {
    flac_file file;
    hr_rng rng;
    int free_bits; /* in the last byte */
    int numbering;
} flac_writer;

typedef struct flac_predictor {
    int type, order, precision, shift;
    int64_t weights[32];
} flac_predictor;

static int draw(flac_writer *w, int least, int most)
{
    return least + (int)hr_rng_below(&w->rng, (uint64_t)(most - least) + 1);
}

static int64_t draw_signed(flac_writer *w, int bits)
{
    return (int64_t)hr_rng_next(&w->rng) >> (64 - bits);
}

static void put(flac_writer *w, int64_t value, int bits)
{
    hr_buf *bytes = &w->file.bytes;
    while (bits--) {
        if (!w->free_bits) {
            if (!hr_buf_append(bytes, "", 1)) abort();
            w->free_bits = 8;
        }
        bytes->data[bytes->size - 1] |= (uint8_t)((value >> bits & 1) << --w->free_bits);
    }
}

static void put_unary(flac_writer *w, int64_t zeros)
{
    while (zeros--) put(w, 0, 1);
    put(w, 1, 1);
}

static unsigned crc_of(const uint8_t *data, size_t size, int degree, unsigned polynomial)
{
    unsigned crc = 0;
    for (size_t i = 0; i < size; i++) {
        crc ^= (unsigned)data[i] << (degree - 8);
        for (int bit = 0; bit < 8; bit++) crc = crc << 1 ^ (crc >> (degree - 1) ? polynomial : 0);
    }
    return crc;
}

uint16_t flac_crc16(const uint8_t *data, size_t size)
{
    return (uint16_t)crc_of(data, size, 16, 0x18005);
}

/* ---- Subframes ---- */

static int64_t folded(int64_t residual)
{
    return residual < 0 ? -2 * residual - 1 : 2 * residual;
}

static void put_partition(flac_writer *w, const int64_t *residuals, int count, int width_bits)
{
    int escape = (1 << width_bits) - 1, needed = 0;
    for (int i = 0; i < count; i++)
        while (folded(residuals[i]) >> needed) needed++;
    /* Some counts in unary are far longer than a word. */
    int width = needed - draw(w, 0, draw(w, 0, 5) ? 3 : 8);
    width = HR_MAX(width, 0);
    if (needed < 32 && (width >= escape || !draw(w, 0, 7))) {
        put(w, escape, width_bits);
        put(w, needed, 5);
        for (int i = 0; i < count; i++) put(w, residuals[i], needed);
        return;
    }
    width = HR_MIN(width, escape - 1);
    put(w, width, width_bits);
    for (int i = 0; i < count; i++) {
        put_unary(w, folded(residuals[i]) >> width);
        put(w, folded(residuals[i]), width);
    }
}

static void put_residuals(flac_writer *w, const int64_t *residuals, int count, int order)
{
    int method = draw(w, 0, 1), halvings = draw(w, 0, 4);
    for (int i = order; i < count; i++) method |= folded(residuals[i]) >> 31 != 0;
    while (halvings && (count % (1 << halvings) || count >> halvings <= order)) halvings--;
    put(w, method, 2);
    put(w, halvings, 4);
    for (int start = order, end = count >> halvings; end <= count; end += count >> halvings) {
        put_partition(w, residuals + start, end - start, 4 + method);
        start = end;
    }
}

static flac_predictor draw_predictor(flac_writer *w, int count)
{
    flac_predictor p = {0};
    if (draw(w, 0, 2) == 0) {
        p.order = draw(w, 0, HR_MIN(4, count - 1));
        p.type = 8 + p.order;
        /* Binomial coefficients, with alternating signs. */
        for (int64_t j = 0, weight = -1; j < p.order; j++)
            p.weights[j] = weight = -weight * (p.order - j) / (j + 1);
        return p;
    }
    int most = (int[]){8, 12, 12, 32}[w->file.frames % 4];
    p.order = draw(w, 1, HR_MIN(most, count - 1));
    p.type = 31 + p.order;
    p.precision = draw(w, 1, 15);
    p.shift = draw(w, 0, 15);
    for (int j = 0; j < p.order; j++) p.weights[j] = draw_signed(w, p.precision);
    return p;
}

/* False if one passes 32 bits, which the format forbids. */
static bool find_residuals(const flac_predictor *p, const int64_t *samples, int count,
                           int64_t *residuals)
{
    for (int i = p->order; i < count; i++) {
        int64_t sum = 0;
        for (int j = 0; j < p->order; j++) sum += p->weights[j] * samples[i - 1 - j];
        residuals[i] = samples[i] - (sum >> p->shift);
        if (llabs(residuals[i]) > INT32_MAX) return false;
    }
    return true;
}

static void put_subframe(flac_writer *w, int64_t *samples, int count, int bits)
{
    int64_t all = 0, *residuals = calloc((size_t)count, sizeof *residuals);
    bool is_constant = true;
    for (int i = 0; i < count; i++) {
        all |= samples[i];
        is_constant &= samples[i] == samples[0];
    }
    int wasted = all && draw(w, 0, 3) ? __builtin_ctzll((uint64_t)all) : 0;
    for (int i = 0; i < count; i++) samples[i] >>= wasted;

    flac_predictor p = {.type = 0, .order = 1};
    if (count == 1 || (is_constant && draw(w, 0, 1)))
        p.type = 0;
    else if (p = draw_predictor(w, count),
             !find_residuals(&p, samples, count, residuals) || !draw(w, 0, 9))
        p = (flac_predictor){.type = 1, .order = count};

    put(w, p.type, 7);
    put(w, wasted > 0, 1);
    if (wasted) put_unary(w, wasted - 1);
    for (int i = 0; i < p.order; i++) put(w, samples[i], bits - wasted);
    if (p.precision) {
        put(w, p.precision - 1, 4);
        put(w, p.shift, 5);
        for (int j = 0; j < p.order; j++) put(w, p.weights[j], p.precision);
    }
    if (p.type > 1) put_residuals(w, residuals, count, p.order);
    free(residuals);
}

/* ---- Blocks ---- */

/* Noise of some loudness, the two extremes, or one value. */
static void draw_samples(flac_writer *w, int64_t *samples, int count)
{
    int bits = w->file.bits, kind = draw(w, 0, 7);
    int wasted = draw(w, 0, 3) ? 0 : draw(w, 1, bits - 1), loudness = draw(w, 1, bits - wasted);
    int64_t lowest = -(INT64_C(1) << (bits - 1));
    for (int i = 0; i < count; i++) {
        samples[i] = draw_signed(w, loudness) * (INT64_C(1) << wasted);
        if (kind == 0) samples[i] = samples[i] < 0 ? lowest : ~lowest;
        if (kind == 1) samples[i] = samples[0];
    }
}

static void put_number(flac_writer *w, int64_t number)
{
    int more = 0;
    while (number >> (more ? 6 + 5 * more : 7)) more++;
    if (more) put(w, -1, more + 1);
    put(w, number >> 6 * more, more ? 7 - more : 8);
    while (more--) put(w, 0x80 | (number >> 6 * more & 0x3F), 8);
}

/* The code whose value in the table this is, or `otherwise`. */
static int code_of(const int *table, int size, int value, int otherwise)
{
    for (int code = 0; code < size; code++)
        if (table[code] == value) return code;
    return otherwise;
}

static const int rates[] = {1,     88200, 176400, 192000, 8000,  16000, 22050, 24000,
                            32000, 44100, 48000,  96000,  12000, 11025, 352800};
static const int depths[] = {0, 8, 12, 0, 16, 20, 24, 32};
static const int counts[] = {0,   192, 576,  1152, 2304, 4608, 0,     0,
                             256, 512, 1024, 2048, 4096, 8192, 16384, 32768};

static void put_header(flac_writer *w, int index, int count, int channel_code)
{
    const flac_file *file = &w->file;
    int count_code = code_of(counts, HR_COUNT(counts), count, count <= 256 ? draw(w, 6, 7) : 7);
    int rate_code = draw(w, 0, 1) ? code_of(rates, HR_COUNT(rates), file->rate, 0) : 0;
    put(w, 0xFFF8 | (w->numbering == BY_FRAME), 16);
    put(w, count_code, 4);
    put(w, rate_code, 4);
    put(w, channel_code, 4);
    put(w, draw(w, 0, 1) ? code_of(depths, HR_COUNT(depths), file->bits, 0) : 0, 3);
    put(w, 0, 1);
    put_number(w, w->numbering == BY_BLOCK ? index : file->block_firsts[index]);
    if (count_code == 6 || count_code == 7) put(w, count - 1, 8 * (count_code - 5));
    if (rate_code == 12) put(w, file->rate / 1000, 8);
    if (rate_code > 12) put(w, rate_code == 13 ? file->rate : file->rate / 10, 16);
    size_t start = file->block_offsets[index];
    put(w, crc_of(file->bytes.data + start, file->bytes.size - start, 8, 0x107), 8);
}

static void put_block(flac_writer *w, int index)
{
    flac_file *file = &w->file;
    int count = file->block_firsts[index + 1] - file->block_firsts[index],
        channels = file->channels;
    int64_t *rows = calloc((size_t)count * (size_t)channels, sizeof *rows);
    int32_t *kept = hr_buf_extend(&file->samples, sizeof *kept * (size_t)count * (size_t)channels);
    if (!rows || !kept) abort();
    for (int c = 0; c < channels; c++) {
        draw_samples(w, &rows[c * count], count);
        for (int i = 0; i < count; i++) kept[i * channels + c] = (int32_t)rows[c * count + i];
    }
    int code = channels == 2 && draw(w, 0, 3) ? draw(w, LEFT_SIDE, MID_SIDE) : channels - 1;
    int side = code < LEFT_SIDE ? -1 : code != SIDE_RIGHT;
    for (int i = 0; side >= 0 && i < count; i++) {
        int64_t left = rows[i], right = rows[count + i];
        rows[side * count + i] = left - right;
        if (code == MID_SIDE) rows[i] = (left + right) >> 1;
    }
    size_t start = file->block_offsets[index] = file->bytes.size;
    put_header(w, index, count, code);
    for (int c = 0; c < channels; c++)
        put_subframe(w, &rows[c * count], count, file->bits + (c == side));
    w->free_bits = 0;
    put(w, flac_crc16(file->bytes.data + start, file->bytes.size - start), 16);
    free(rows);
}

/* ---- The file ---- */

static void put_metadata(flac_writer *w, int largest_block)
{
    const flac_file *file = &w->file;
    bool has_more = draw(w, 0, 1);
    put(w, hr_load_be32("fLaC"), 32);
    put(w, has_more ? 0 : 0x80, 8);
    put(w, 34, 24);
    put(w, w->numbering == BY_BLOCK ? largest_block : 16, 16);
    put(w, largest_block + (w->numbering != BY_BLOCK), 16);
    put(w, 0, 48);
    put(w, file->rate, 20);
    put(w, file->channels - 1, 3);
    put(w, file->bits - 1, 5);
    put(w, file->states_length ? file->frames : 0, 36);
    for (int i = 0; i < 16; i++) put(w, 0, 8);
    if (!has_more) return;
    /* An application's data, which looks like the start of a block. */
    put(w, 0x82000008, 32);
    put(w, hr_load_be32("test"), 32);
    put(w, 0xFFF8C508, 32);
}

flac_file write_random_flac(uint64_t seed, int largest_block)
{
    flac_writer writer = {.rng = {hr_mix(seed)}}, *w = &writer;
    flac_file *file = &w->file;
    file->rate = rates[draw(w, 0, HR_COUNT(rates) - 1)];
    file->channels = draw(w, 1, draw(w, 0, 3) ? 2 : 8);
    file->bits = draw(w, 0, 1) ? draw(w, 4, 32) : 8 * draw(w, 2, 4);
    file->states_length = draw(w, 0, 2);
    file->block_count = draw(w, 1, MOST_FLAC_BLOCKS);
    w->numbering = draw(w, BY_BLOCK, BY_FRAME_UNFLAGGED);

    int largest = counts[draw(w, 0, HR_COUNT(counts) - 1)];
    if (!largest || largest > largest_block) largest = draw(w, 16, largest_block - 1);
    for (int i = 0; i < file->block_count; i++) {
        bool is_last = i + 1 == file->block_count;
        file->frames += is_last                    ? draw(w, 1, largest)
                        : w->numbering == BY_BLOCK ? largest
                                                   : draw(w, 16, largest);
        file->block_firsts[i + 1] = file->frames;
    }
    put_metadata(w, largest);
    for (int i = 0; i < file->block_count; i++) put_block(w, i);
    file->block_offsets[file->block_count] = file->bytes.size;
    return *file;
}

void free_flac_file(flac_file *file)
{
    hr_buf_free(&file->bytes);
    hr_buf_free(&file->samples);
}
