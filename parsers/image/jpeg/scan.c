/* The scan is cut into pieces, which are walked side by side, each on the guess that an MCU starts
 * there. A wrong guess soon falls into step with the true blocks, as Huffman codes do. The truth is
 * then followed from the start, block by block until it meets a piece's walk, and then along that.
 */
#include "parsers/image/jpeg/scan.h"

#include "parsers/image/jpeg/kernels.h"
#include "parsers/image/jpeg/skipper.h"

/* On average. The blocks' ends of all tracks then take 96 KiB, and stay in cache. */
#define BLOCKS_IN_PIECE 4096
#define MOST_BLOCKS_IN_PIECE (4 * BLOCKS_IN_PIECE)
/* A restart interval is only cut if its pieces are longer than it takes to fall into step. */
#define LEAST_PIECE_BITS 8192

typedef struct piece {
    hr_track track;
    uint32_t end;
    bool ends_interval;
    uint32_t *starts; /* of its blocks, up to `track.ends` */
} piece;

/* Where the next piece lies. */
typedef struct cutter {
    const hr_frame *frame;
    uint32_t position, most_bits;
    const uint32_t *interval_end;
    size_t intervals_left;
    uint32_t pieces_left; /* in the interval */
} cutter;

/* The true blocks so far. */
typedef struct follower {
    const hr_frame *frame;
    const hr_skipper *skipper;
    uint32_t position;
    const uint32_t *interval_end;
    size_t blocks_left, mcus_after; /* in the interval, and after it */
    int phase, blocks_in_mcu;       /* `phase` is the next block's number in its MCU */
    /* By phase. */
    size_t component_at[6], phase_after[6];
    const hr_huffman *dc_table_at[6];

    int dc[3];
    int column, next_point, spacing;
    hr_checkpoint *point;
} follower;

static void cut_piece(cutter *c, piece *p)
{
    uint32_t bits = *c->interval_end - c->position;
    if (!c->pieces_left) {
        c->pieces_left = bits / c->most_bits + 1;
        if (c->pieces_left > 1 || (!c->frame->restart_interval && bits > 2 * LEAST_PIECE_BITS))
            c->pieces_left = (c->pieces_left + HR_TRACKS - 1) / HR_TRACKS * HR_TRACKS;
    }
    p->starts[0] = c->position;
    p->track = (hr_track){.position = c->position, .ends = p->starts + 1};
    c->position += bits / c->pieces_left;
    c->pieces_left--;
    p->end = c->position;
    p->ends_interval = c->pieces_left == 0;
    if (p->ends_interval) {
        c->interval_end++;
        c->intervals_left--;
    }
}

static void walk_pieces(const hr_skipper *skipper, piece *pieces, int count)
{
    for (;;) {
        hr_track *tracks[HR_TRACKS];
        int going = 0;
        uint32_t most_bits = 0;
        for (piece *p = pieces; p < pieces + count; p++) {
            if (p->track.position >= p->end || p->track.ends - p->starts > MOST_BLOCKS_IN_PIECE)
                continue;
            tracks[going++] = &p->track;
            most_bits = HR_MAX(most_bits, p->end - p->track.position);
        }
        if (!going) return;
        for (int t = going; t < HR_TRACKS; t++) tracks[t] = tracks[0];
        /* A leap takes about a byte, so this many bring the furthest track near its end. */
        hr_skipper_run(skipper, tracks,
                       (int)HR_MIN(most_bits / 8 + HR_LEAPS_IN_LOAD, HR_MOST_LEAPS));
    }
}

static void start_interval(follower *f)
{
    size_t interval = f->frame->restart_interval;
    size_t mcus = interval ? HR_MIN(interval, f->mcus_after) : f->mcus_after;
    f->mcus_after -= mcus;
    f->blocks_left = mcus * f->blocks_in_mcu;
    f->dc[0] = f->dc[1] = f->dc[2] = 0;
}

/* Writes a checkpoint where one is due: see scan.h. False if a predictor does not fit its 11
 * bits. */
static inline bool start_mcu(follower *f, uint32_t position)
{
    uint64_t y = (unsigned)f->dc[0] + 1024, cb = (unsigned)f->dc[1] + 1024;
    uint64_t cr = (unsigned)f->dc[2] + 1024;
    if (f->column == f->next_point) {
        *f->point++ = position | y << 31 | cb << 42 | cr << 53;
        f->next_point += f->spacing;
    }
    if (++f->column == f->frame->columns) f->column = f->next_point = 0;
    return (y | cb | cr) <= 0x7FF;
}

/* Takes the blocks that end at these positions. */
static bool take_blocks(follower *restrict f, const uint32_t *ends, size_t count)
{
    const uint8_t *coded = f->frame->coded;
    uint32_t position = f->position, limit = *f->interval_end;
    size_t phase = f->phase;
    for (const uint32_t *end = ends; end < ends + count; position = *end++) {
        if (*end > limit || (!phase && !start_mcu(f, position))) return false;
        uint64_t bits = hr_peek_bits(coded, position);
        f->dc[f->component_at[phase]] +=
            hr_symbol_value(hr_huffman_decode(f->dc_table_at[phase], bits), bits);
        phase = f->phase_after[phase];
    }
    f->position = position;
    f->phase = (int)phase;
    f->blocks_left -= count;
    return true;
}

static bool take_next_block(follower *f)
{
    int period = hr_skipper_period(f->skipper);
    uint32_t end = hr_skipper_block_end(f->skipper, f->position, period > 1 ? f->phase : 0);
    return take_blocks(f, &end, 1);
}

static bool follow_piece(follower *f, const piece *p)
{
    size_t count = p->track.ends - p->starts, period = hr_skipper_period(f->skipper);
    while (count && (p->starts[count - 1] & ~HR_BAD_BLOCK) > p->end) count--;
    for (size_t i = 0, phase = 0; i < count && f->blocks_left;) {
        if ((p->starts[i] & ~HR_BAD_BLOCK) < f->position) {
            i++;
            if (++phase == period) phase = 0;
        } else if (p->starts[i] == f->position && (period == 1 || phase == (size_t)f->phase)) {
            return take_blocks(f, p->starts + i + 1, HR_MIN(count - i - 1, f->blocks_left));
        } else if (!take_next_block(f)) {
            return false;
        }
    }
    return true;
}

/* False unless only the bits that fill a byte are left over. */
static bool finish_interval(follower *f)
{
    while (f->blocks_left)
        if (!take_next_block(f)) return false;
    f->position = (f->position + 7) & ~7u;
    start_interval(f);
    return f->position == *f->interval_end++;
}

static bool scan_pieces(cutter *c, follower *f, piece pieces[HR_TRACKS])
{
    while (c->intervals_left) {
        int count = 0;
        while (count < HR_TRACKS && c->intervals_left) cut_piece(c, &pieces[count++]);
        walk_pieces(f->skipper, pieces, count);
        for (const piece *p = pieces; p < pieces + count; p++)
            if (!follow_piece(f, p) || (p->ends_interval && !finish_interval(f))) return false;
    }
    return true;
}

hr_jpeg_result hr_frame_scan(hr_frame *frame, const hr_jpeg_kernels *kernels, int spacing,
                             hr_checkpoint *points, hr_arena *arena)
{
    size_t mcus = (size_t)frame->columns * frame->rows;
    follower f = {.frame = frame,
                  .skipper = hr_skipper_create(frame, kernels->cpu, arena),
                  .interval_end = frame->interval_ends,
                  .mcus_after = mcus,
                  .spacing = spacing,
                  .point = points};
    if (!f.skipper) return HR_JPEG_NO_MEMORY;
    for (int c = 0; c < frame->component_count; c++)
        for (int n = frame->components[c].across * frame->components[c].down; n; n--)
            f.component_at[f.blocks_in_mcu++] = c;
    for (int phase = 0; phase < f.blocks_in_mcu; phase++) {
        f.phase_after[phase] = (phase + 1) % f.blocks_in_mcu;
        f.dc_table_at[phase] = frame->components[f.component_at[phase]].dc;
    }
    start_interval(&f);
    for (int t = 0; t < frame->table_count; t++)
        if (!frame->tables[t].is_ac) hr_huffman_fill_quick(&frame->tables[t]);

    piece pieces[HR_TRACKS];
    size_t room = HR_MIN(MOST_BLOCKS_IN_PIECE, frame->coded_bits) + HR_MOST_LEAPS + 2;
    for (int t = 0; t < HR_TRACKS; t++) {
        pieces[t].starts = hr_arena_alloc(arena, room * sizeof(uint32_t));
        if (!pieces[t].starts) return HR_JPEG_NO_MEMORY;
    }
    uint64_t bits = (uint64_t)frame->coded_bits * BLOCKS_IN_PIECE / (mcus * f.blocks_in_mcu);
    cutter c = {
        .frame = frame,
        .most_bits = (uint32_t)HR_MIN(HR_MAX(bits, HR_TRACKS * LEAST_PIECE_BITS), INT32_MAX),
        .interval_end = frame->interval_ends,
        .intervals_left = frame->restart_interval ? (mcus - 1) / frame->restart_interval + 1 : 1};
    return scan_pieces(&c, &f, pieces) ? HR_JPEG_OK : HR_JPEG_DECLINED;
}
