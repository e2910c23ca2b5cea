/* The CRC-16's polynomial is (x + 1)(x^15 + x + 1), and the remainder by each factor is cheap. The
 * first is the parity, which is kept in the top bit. For the second, x^15 = x + 1, and squaring
 * both sides gives y^15 = y + 1 for y = x^2, x^4, x^8 and so on. So whole words can be folded as if
 * they were bits, with no table and no multiplication. */
#include "parsers/audio/codec/flac/checksum.h"

#define DEGREE 15
#define BLOCK_BYTES (DEGREE * sizeof(uint64_t))

uint8_t hr_flac_crc8(hr_bytes bytes)
{
    uint8_t crc = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        crc ^= bytes.data[i];
        for (int bit = 0; bit < 8; bit++) crc = (uint8_t)(crc << 1 ^ (crc >> 7) * 7);
    }
    return crc;
}

/* Appends up to 32 bits to a polynomial of 60, with y = x^4. */
static uint64_t append(uint64_t sum, uint32_t value, int bits)
{
    uint64_t over = sum >> (60 - bits);
    return ((sum << bits | value) & ((UINT64_C(1) << 60) - 1)) ^ over ^ over << 4;
}

static uint64_t append_bytes(uint64_t sum, const uint8_t *data, size_t size, uint64_t *all)
{
    size_t at = 0;
    for (; at + 4 <= size; at += 4) {
        uint32_t word = hr_load_be32(data + at);
        sum = append(sum, word, 32);
        *all ^= word;
    }
    for (; at < size; at++) {
        sum = append(sum, data[at], 8);
        *all ^= data[at];
    }
    return sum;
}

/* Appends whole blocks, with y = x^64. `all` gets the exclusive or of their words. */
static uint64_t append_blocks(uint64_t sum, const uint8_t *data, size_t blocks, uint64_t *all)
{
    /* In the file's order, and with its byte order. */
    uint64_t words[DEGREE] = {0}, seen = 0;
    hr_store_be64(&words[DEGREE - 1], sum);
    for (; blocks; blocks--, data += BLOCK_BYTES) {
        /* Times y^15 is times y + 1. The word that this pushes out comes back as y + 1 too. */
        uint64_t over = words[0];
        for (int i = 0; i < DEGREE; i++) {
            uint64_t word = hr_load_le64(data + i * sizeof word);
            words[i] ^= word ^ (i + 1 < DEGREE ? words[i + 1] : over);
            seen ^= word;
        }
        words[DEGREE - 2] ^= over;
    }
    *all ^= seen;
    return append_bytes(0, (const uint8_t *)words, BLOCK_BYTES, &seen);
}

uint16_t hr_flac_remainder(uint16_t remainder, hr_bytes bytes)
{
    const uint64_t low = (1 << DEGREE) - 1;
    uint64_t sum = remainder & low, all = remainder >> DEGREE;
    size_t blocks = bytes.size / BLOCK_BYTES;
    if (blocks) sum = append_blocks(sum, bytes.data, blocks, &all);
    sum = append_bytes(sum, bytes.data + blocks * BLOCK_BYTES, bytes.size % BLOCK_BYTES, &all);
    for (uint64_t over; (over = sum >> DEGREE);) sum = (sum & low) ^ over ^ over << 1;
    return (uint16_t)(sum | (uint64_t)__builtin_parityll(all) << DEGREE);
}
