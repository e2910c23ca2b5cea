#include "parsers/image/jpeg/progressive/checkpoints.h"

#include "io/store/seek_store.h"

/* Frozen: these decide an index's spacing, and so the bytes of stored files. */
/* An index takes less than one part in so many of its JPEG. */
#define SHARE 25
/* One run in a row brings most of the gain, so a small file may spend more on that. */
#define SHARE_FOR_ONE_RUN 10
/* More checkpoints than these would save hardly any work. */
#define MOST_RUNS_IN_ROW 8

#define PREDICTOR_BITS 11
#define PREDICTOR_BIAS 1024

static int bits_for(uint32_t largest)
{
    return 32 - __builtin_clz(largest | 1);
}

/* Whether this member is the first of a component whose DC starts here. */
static bool has_predictor(const hr_jpeg_scan *scan, int m)
{
    return !scan->first && !scan->refines && !scan->members[m].x && !scan->members[m].y;
}

/* 64 at most. */
static int checkpoint_bits(const hr_jpeg_scan *scan)
{
    int bits = bits_for(scan->coded_bits);
    if (scan->first) return bits + bits_for(scan->columns);
    for (int m = 0; m < scan->member_count; m++) bits += has_predictor(scan, m) * PREDICTOR_BITS;
    return bits;
}

/* The bits of checkpoints that so many bytes of index have room for. */
static size_t bits_within(size_t bytes)
{
    return bytes < HR_SEEK_OVERHEAD ? 0 : (bytes - HR_SEEK_OVERHEAD) / sizeof(uint64_t) * 64;
}

int hr_checkpoint_spacing(const hr_script *script, size_t file_size)
{
    size_t bits_of_run = 0;
    for (int s = 0; s < script->scan_count; s++)
        bits_of_run += (size_t)script->scans[s].rows * checkpoint_bits(&script->scans[s]);
    if (bits_of_run > bits_within((file_size - 1) / SHARE_FOR_ONE_RUN)) return 0;
    int runs = 1;
    while (runs < MOST_RUNS_IN_ROW &&
           (runs + 1) * bits_of_run <= bits_within((file_size - 1) / SHARE))
        runs++;
    return (script->frame->columns - 1) / runs + 1;
}

void hr_checkpoint_layout_init(hr_checkpoint_layout *layout, const hr_script *script, int spacing)
{
    layout->script = script;
    layout->spacing = spacing;
    layout->runs = (script->frame->columns - 1) / spacing + 1;
    size_t bits = 0;
    for (int s = 0; s < script->scan_count; s++) {
        layout->starts[s] = bits;
        bits += (size_t)script->scans[s].rows * layout->runs * checkpoint_bits(&script->scans[s]);
    }
    layout->word_count = (bits + 63) / 64;
}

static size_t first_bit(const hr_checkpoint_layout *layout, hr_checkpoint_place place, int bits)
{
    return layout->starts[place.scan] + ((size_t)place.row * layout->runs + place.run) * bits;
}

void hr_checkpoint_put(const hr_checkpoint_layout *layout, uint64_t *words,
                       hr_checkpoint_place place, const hr_scan_state *state)
{
    const hr_jpeg_scan *scan = &layout->script->scans[place.scan];
    int left_in_row = scan->columns - place.run * layout->spacing * scan->across;
    uint64_t point = (uint64_t)HR_MIN(state->ended, left_in_row);
    for (int m = scan->member_count; m--;)
        if (has_predictor(scan, m))
            point = point << PREDICTOR_BITS |
                    (unsigned)(state->dc[scan->members[m].component] + PREDICTOR_BIAS);
    point = point << bits_for(scan->coded_bits) | state->position;

    int bits = checkpoint_bits(scan);
    size_t at = first_bit(layout, place, bits);
    words[at / 64] |= point << at % 64;
    if (at % 64 + bits > 64) words[at / 64 + 1] |= point >> (64 - at % 64);
}

static uint32_t take_field(uint64_t *point, int bits)
{
    uint32_t field = (uint32_t)(*point & ((UINT64_C(1) << bits) - 1));
    *point >>= bits;
    return field;
}

hr_scan_state hr_checkpoint_get(const hr_checkpoint_layout *layout, const uint64_t *words,
                                hr_checkpoint_place place)
{
    const hr_jpeg_scan *scan = &layout->script->scans[place.scan];
    int bits = checkpoint_bits(scan);
    size_t at = first_bit(layout, place, bits);
    uint64_t point = words[at / 64] >> at % 64;
    if (at % 64 + bits > 64) point |= words[at / 64 + 1] << (64 - at % 64);

    uint32_t position = take_field(&point, bits_for(scan->coded_bits));
    hr_scan_state state = {.position = HR_MIN(position, scan->coded_bits)};
    if (scan->first) state.ended = (int)take_field(&point, bits_for(scan->columns));
    for (int m = 0; m < scan->member_count; m++)
        if (has_predictor(scan, m))
            state.dc[scan->members[m].component] =
                (int)take_field(&point, PREDICTOR_BITS) - PREDICTOR_BIAS;
    return state;
}
