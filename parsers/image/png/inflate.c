/* ISA-L takes blocks that zlib refuses, such as those with incomplete Huffman codes. So it gets one
 * block at a time, and each block's header is checked first. Bits are laid out as in RFC 1951. */
#include "parsers/image/png/inflate.h"

#include "core/base/wide_vectors.h"

#include <isa-l/igzip_lib.h>

#define HEADER_BYTES 2
#define CHECKSUM_BYTES 4
#define MOST_LITERAL_CODES 286
#define MOST_DISTANCE_CODES 30
#define END_OF_BLOCK 256
#define LONGEST_CODE 15
#define LONGEST_LENGTH_CODE 7
/* Starting a block copies the window, so a stream of tiny ones is faster in zlib. */
#define FREE_BLOCKS 16
#define LEAST_BYTES_A_BLOCK 512

enum { DYNAMIC_BLOCK = 2 };
enum { REPEAT_LAST = 16, REPEAT_FEW_ZEROS, REPEAT_MANY_ZEROS, LENGTH_SYMBOLS };

typedef struct bit_reader {
    hr_bytes bytes;
    size_t at; /* in bits */
} bit_reader;

/* Up to 8 bits. Past the end they are zeros, and ISA-L then finds the block unfinished. */
static int peek(const bit_reader *in, int count)
{
    size_t byte = in->at / 8;
    int low = byte < in->bytes.size ? in->bytes.data[byte] : 0;
    int high = byte + 1 < in->bytes.size ? in->bytes.data[byte + 1] : 0;
    return (low | high << 8) >> in->at % 8 & ((1 << count) - 1);
}

static int take(bit_reader *in, int count)
{
    int bits = peek(in, count);
    in->at += count;
    return bits;
}

/* Whether every string of bits starts with exactly one of the codes. */
static bool is_complete(const uint8_t *lengths, int count)
{
    int strings = 0;
    for (int i = 0; i < count; i++)
        if (lengths[i]) strings += 1 << (LONGEST_CODE - lengths[i]);
    return strings == 1 << LONGEST_CODE;
}

/* A block with one distance or none has no complete code for them. */
static bool has_one_bit_at_most(const uint8_t *lengths, int count)
{
    int bits = 0;
    for (int i = 0; i < count; i++) bits += lengths[i];
    return bits <= 1;
}

/* The code in which the lengths of the other two codes are written. */
typedef struct length_code {
    uint8_t lengths[LENGTH_SYMBOLS];
    uint8_t symbols[1 << LONGEST_LENGTH_CODE]; /* by the next bits */
} length_code;

static bool read_length_code(bit_reader *in, length_code *code)
{
    static const uint8_t order[LENGTH_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    *code = (length_code){0};
    int count = 4 + take(in, 4);
    for (int i = 0; i < count; i++) code->lengths[order[i]] = (uint8_t)take(in, 3);
    if (!is_complete(code->lengths, LENGTH_SYMBOLS)) return false;
    for (int length = 1, next = 0; length <= LONGEST_LENGTH_CODE; length++, next *= 2) {
        for (int symbol = 0; symbol < LENGTH_SYMBOLS; symbol++) {
            if (code->lengths[symbol] != length) continue;
            /* A code's highest bit comes first. */
            int reversed = 0;
            for (int bit = 0; bit < length; bit++) reversed = reversed << 1 | (next >> bit & 1);
            for (int bits = reversed; bits < 1 << LONGEST_LENGTH_CODE; bits += 1 << length)
                code->symbols[bits] = (uint8_t)symbol;
            next++;
        }
    }
    return true;
}

static bool read_lengths(bit_reader *in, const length_code *code, uint8_t *lengths, int count)
{
    for (int done = 0; done < count;) {
        int symbol = code->symbols[peek(in, LONGEST_LENGTH_CODE)];
        in->at += code->lengths[symbol];
        if (symbol < REPEAT_LAST) {
            lengths[done++] = (uint8_t)symbol;
            continue;
        }
        int repeats = symbol == REPEAT_LAST        ? 3 + take(in, 2)
                      : symbol == REPEAT_FEW_ZEROS ? 3 + take(in, 3)
                                                   : 11 + take(in, 7);
        if (repeats > count - done || (symbol == REPEAT_LAST && !done)) return false;
        memset(lengths + done, symbol == REPEAT_LAST ? lengths[done - 1] : 0, repeats);
        done += repeats;
    }
    return true;
}

static bool has_sound_header(bit_reader block)
{
    block.at++;
    if (take(&block, 2) != DYNAMIC_BLOCK) return true;
    int literals = 257 + take(&block, 5);
    int distances = 1 + take(&block, 5);
    if (literals > MOST_LITERAL_CODES || distances > MOST_DISTANCE_CODES) return false;
    length_code code;
    uint8_t lengths[MOST_LITERAL_CODES + MOST_DISTANCE_CODES] = {0};
    if (!read_length_code(&block, &code) ||
        !read_lengths(&block, &code, lengths, literals + distances))
        return false;
    return lengths[END_OF_BLOCK] && is_complete(lengths, literals) &&
           (is_complete(lengths + literals, distances) ||
            has_one_bit_at_most(lengths + literals, distances));
}

/* Inflates the block at `in` to `out + *done`, and moves both on. False unless it gets to the
 * block's end. */
static bool inflate_block(struct inflate_state *state, bit_reader *in, uint8_t *out, size_t size,
                          size_t *done)
{
    isal_inflate_init(state);
    size_t window = HR_MIN(*done, ISAL_DEF_HIST_SIZE), byte = in->at / 8;
    if (isal_inflate_set_dict(state, out + *done - window, (uint32_t)window)) return false;
    /* A block starts within a byte. Setting its first bit makes it the last, so ISA-L stops. */
    state->read_in = in->bytes.data[byte] >> in->at % 8 | 1;
    state->read_in_length = (int32_t)(8 - in->at % 8);
    state->next_in = (uint8_t *)in->bytes.data + byte + 1;
    state->avail_in = (uint32_t)(in->bytes.size - byte - 1);
    state->next_out = out + *done;
    state->avail_out = (uint32_t)(size - *done);
    if (isal_inflate(state) != ISAL_DECOMP_OK) return false;
    *done = (size_t)(state->next_out - out);
    in->at = (size_t)(state->next_in - in->bytes.data) * 8 - state->read_in_length;
    return state->block_state == ISAL_BLOCK_FINISH;
}

/* Deflate, with a window of 32 KiB at most and no dictionary. */
static bool starts_as_zlib(hr_bytes stream)
{
    if (stream.size <= HEADER_BYTES + CHECKSUM_BYTES) return false;
    unsigned header = hr_load_be16(stream.data);
    return (header & 0x8F20) == 0x0800 && header % 31 == 0;
}

hr_status hr_png_inflate(hr_bytes stream, uint8_t *out, size_t size, bool all, hr_arena *arena)
{
    if (!starts_as_zlib(stream)) return HR_EDATA;
    struct inflate_state *state = hr_arena_alloc(arena, sizeof *state);
    if (!state) return HR_ENOMEM;
    bit_reader in = {stream, (size_t)HEADER_BYTES * 8};
    size_t done = 0, blocks = 0;
    for (bool is_last = false; !is_last; blocks++) {
        if (blocks > FREE_BLOCKS + done / LEAST_BYTES_A_BLOCK) return HR_EDATA;
        if (in.at / 8 >= stream.size || !has_sound_header(in)) return HR_EDATA;
        is_last = peek(&in, 1);
        bool ended = inflate_block(state, &in, out, size, &done);
        if (!all && done == size) return HR_OK;
        if (!ended) return HR_EDATA;
    }
    size_t end = (in.at + 7) / 8;
    if (done != size || end + CHECKSUM_BYTES != stream.size) return HR_EDATA;
    uint32_t checksum = isal_adler32(1, out, size);
    hr_clear_wide_vectors();
    return checksum == hr_load_be32(stream.data + end) ? HR_OK : HR_EDATA;
}
