#include "io/remote/s3/sha256.h"

#define BLOCK 64

/* The fractions of the cube roots of the first primes. */
static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t rotate(uint32_t word, int bits)
{
    return word >> bits | word << (32 - bits);
}

static void absorb(uint32_t state[8], const uint8_t *block)
{
    uint32_t w[64];
    for (size_t i = 0; i < 16; i++) w[i] = hr_load_be32(block + 4 * i);
    for (size_t i = 16; i < 64; i++) {
        uint32_t far = w[i - 15], near = w[i - 2];
        w[i] = w[i - 16] + (rotate(far, 7) ^ rotate(far, 18) ^ far >> 3) + w[i - 7] +
               (rotate(near, 17) ^ rotate(near, 19) ^ near >> 10);
    }
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (size_t i = 0; i < 64; i++) {
        uint32_t first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) +
                         round_constants[i] + w[i];
        uint32_t second =
            (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g;
        g = f;
        f = e;
        e = d + first;
        d = c;
        c = b;
        b = a;
        a = first + second;
    }
    const uint32_t result[8] = {a, b, c, d, e, f, g, h};
    for (size_t i = 0; i < 8; i++) state[i] += result[i];
}

/* Of one block, unless that is NULL, followed by the message. */
static hr_digest digest_of(const uint8_t *block, hr_bytes message)
{
    uint32_t state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                         0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    if (block) absorb(state, block);
    size_t left = message.size % BLOCK, whole = message.size - left;
    for (size_t at = 0; at < whole; at += BLOCK) absorb(state, message.data + at);

    uint8_t tail[2 * BLOCK] = {0};
    size_t size = left + 9 > BLOCK ? 2 * BLOCK : BLOCK;
    if (left) memcpy(tail, message.data + whole, left);
    tail[left] = 0x80;
    hr_store_le64(tail + size - 8, __builtin_bswap64(8 * (message.size + (block ? BLOCK : 0))));
    for (size_t at = 0; at < size; at += BLOCK) absorb(state, tail + at);

    hr_digest digest;
    for (size_t i = 0; i < 8; i++) hr_store_le32(digest.bytes + 4 * i, __builtin_bswap32(state[i]));
    return digest;
}

hr_digest hr_sha256(hr_bytes message)
{
    return digest_of(NULL, message);
}

hr_digest hr_hmac_sha256(hr_bytes key, hr_bytes message)
{
    uint8_t pad[BLOCK] = {0};
    if (key.size > BLOCK)
        memcpy(pad, hr_sha256(key).bytes, sizeof(hr_digest));
    else
        memcpy(pad, key.data, key.size);
    for (size_t i = 0; i < BLOCK; i++) pad[i] ^= 0x36;
    hr_digest inner = digest_of(pad, message);
    for (size_t i = 0; i < BLOCK; i++) pad[i] ^= 0x36 ^ 0x5c;
    return digest_of(pad, (hr_bytes){inner.bytes, sizeof inner.bytes});
}
