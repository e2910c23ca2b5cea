#include "readers/parquet/encodings/snappy.h"

#include "core/base/error.h"

/* The low bits of an element's tag. A copy has 1, 2 or 4 bytes of offset. */
enum { LITERAL, COPY_1, COPY_2, COPY_4 };
/* A literal's tag holds its size up to this. Greater ones give the bytes that the size takes. */
#define LONGEST_INLINE 60
#define LONGEST_COPY 64
/* The fast loop moves this much for each element, and later ones overwrite the excess. */
#define MOVE 16
#define MARGIN (2 * LONGEST_COPY + MOVE)
/* All that is set in the tags of literals of up to 4 bytes. */
#define TINY_LITERAL_BITS 0x0Cu
#define WORTHWHILE_PAIR_BYTES 64
#define LONGEST_PAUSE 8192

typedef struct inflation {
    const uint8_t *in, *in_end;
    uint8_t *start, *out, *out_end;
} inflation;

/* What a tag tells of its element. */
typedef struct element {
    uint16_t size;
    /* A copy's offset is the next two bytes under the mask, and the high bits. It comes out as 0
     * for a literal and for the longest kind of copy. */
    uint16_t offset_mask, offset_high;
    uint16_t padding; /* to a size that addresses can scale by */
} element;

#define SIZE_OF(tag) ((tag) % 4 == COPY_1 ? 4 + (tag) / 4 % 8 : 1 + (tag) / 4)
#define MASK_OF(tag) ((tag) % 4 == COPY_1 ? 0xFF : (tag) % 4 == COPY_2 ? 0xFFFF : 0)
#define ENTRY(tag)                                                               \
    {                                                                            \
        SIZE_OF(tag), MASK_OF(tag), (tag) % 4 == COPY_1 ? (tag) / 32 << 8 : 0, 0 \
    }
#define ENTRIES_4(tag) ENTRY(tag), ENTRY((tag) + 1), ENTRY((tag) + 2), ENTRY((tag) + 3)
#define ENTRIES_16(tag) \
    ENTRIES_4(tag), ENTRIES_4((tag) + 4), ENTRIES_4((tag) + 8), ENTRIES_4((tag) + 12)
#define ENTRIES_64(tag) \
    ENTRIES_16(tag), ENTRIES_16((tag) + 16), ENTRIES_16((tag) + 32), ENTRIES_16((tag) + 48)
static const element elements[256] = {ENTRIES_64(0), ENTRIES_64(64), ENTRIES_64(128),
                                      ENTRIES_64(192)};

HR_INLINE size_t short_offset(size_t tag, size_t following)
{
    return (following & elements[tag].offset_mask) | elements[tag].offset_high;
}

HR_INLINE bool is_near_an_end(const inflation *self)
{
    return self->in_end - self->in <= MARGIN || self->out_end - self->out <= MARGIN;
}

HR_INLINE void move(uint8_t *to, const uint8_t *from)
{
    uint8_t bytes[MOVE];
    memcpy(bytes, from, MOVE);
    memcpy(to, bytes, MOVE);
}

/* A copy that overlaps its source repeats it. Each move doubles what can be taken at once. */
HR_INLINE void repeat(uint8_t *to, size_t offset, size_t size)
{
    const uint8_t *from = to - offset, *end = to + size;
    for (; offset < MOVE && to < end; to += offset, offset *= 2) move(to, from);
    for (; to < end; to += MOVE) move(to, to - offset);
}

/* Small numbers in 8 bytes each become a literal of a few bytes and a short copy, over and over.
 * Each tag waits for the one before it, and here one load has both. Returns the bytes made. */
static size_t inflate_pairs(inflation *self)
{
    if (is_near_an_end(self)) return 0;
    const uint8_t *in = self->in, *in_limit = self->in_end - MARGIN, *start = self->start;
    uint8_t *out = self->out, *out_limit = self->out_end - MARGIN;
    while (in < in_limit && out < out_limit) {
        uint64_t word = hr_load_le64(in);
        if (word & 0xFF & ~TINY_LITERAL_BITS) break;
        size_t literal = (word & TINY_LITERAL_BITS) / 4 + 1;
        uint64_t copy = word >> 16 >> 2 * (word & TINY_LITERAL_BITS);
        size_t tag = copy & 0xFF, size = elements[tag].size, offset = short_offset(tag, copy >> 8);
        uint8_t *to = out + literal;
        if (size > MOVE || offset < size || offset > (size_t)(to - start)) break;
        hr_store_le64(out, word >> 8);
        move(to, to - offset);
        out = to + size;
        in += 2 + literal + tag % 4;
    }
    size_t made = (size_t)(out - self->out);
    self->in = in;
    self->out = out;
    return made;
}

/* Takes elements for about `most` bytes, for as long as they are usual, and the ends of both
 * buffers are far. A copy follows nearly every literal, so each turn takes both, and no branch
 * tells copies apart. */
static void inflate_quickly(inflation *self, size_t most)
{
    if (is_near_an_end(self)) return;
    const uint8_t *in = self->in, *in_limit = self->in_end - MARGIN, *start = self->start;
    uint8_t *out = self->out,
            *out_limit = out + HR_MIN((size_t)(self->out_end - MARGIN - out), most);
    while (in < in_limit && out < out_limit) {
        size_t tag = *in;
        if (tag % 4 == LITERAL) {
            size_t size = tag / 4 + 1;
            if (size > LONGEST_INLINE) break;
            if (size <= MOVE)
                move(out, in + 1);
            else
                memcpy(out, in + 1, LONGEST_COPY);
            out += size;
            in += 1 + size;
            tag = *in;
        }
        size_t kind = tag % 4, size = elements[tag].size;
        size_t offset = short_offset(tag, hr_load_le16(in + 1));
        if (offset - 1 >= (size_t)(out - start)) break;
        if (__builtin_expect(size <= MOVE && offset >= size, 1))
            move(out, out - offset);
        else
            repeat(out, offset, size);
        out += size;
        in += 1 + kind;
    }
    self->in = in;
    self->out = out;
}

static bool read_number(inflation *self, size_t bytes, size_t *number)
{
    if (bytes > (size_t)(self->in_end - self->in)) return false;
    *number = 0;
    for (size_t i = 0; i < bytes; i++) *number |= (size_t)*self->in++ << 8 * i;
    return true;
}

/* Of the literal whose tag has just been taken. False unless all of it is there. */
static bool read_literal_size(inflation *self, size_t tag, size_t *size)
{
    *size = tag / 4;
    if (*size >= LONGEST_INLINE && !read_number(self, *size + 1 - LONGEST_INLINE, size))
        return false;
    return ++*size <= (size_t)(self->in_end - self->in);
}

/* Takes one element of any kind. */
static bool inflate_carefully(inflation *self)
{
    size_t tag = *self->in++, kind = tag & 3, size = elements[tag].size, offset;
    size_t room = (size_t)(self->out_end - self->out);
    if (kind == LITERAL) {
        if (!read_literal_size(self, tag, &size) || size > room) return false;
        memcpy(self->out, self->in, size);
        self->in += size;
    } else {
        if (!read_number(self, kind == COPY_4 ? 4 : kind, &offset)) return false;
        offset |= elements[tag].offset_high;
        if (size > room || !offset || offset > (size_t)(self->out - self->start)) return false;
        const uint8_t *from = self->out - offset;
        for (size_t i = 0; i < size; i++) self->out[i] = from[i];
    }
    self->out += size;
    return true;
}

bool hr_snappy_inflate(hr_bytes from, uint8_t *to, size_t *size)
{
    inflation self = {.in = from.data, .in_end = from.data + from.size, .start = to, .out = to};
    uint64_t stated;
    if (!hr_read_varint(&self.in, self.in_end, &stated) || stated > *size) return false;
    *size = stated;
    self.out_end = to + stated;
    /* Where pairs are rare, they are tried ever less often. */
    for (size_t pause = 1; self.in < self.in_end;) {
        if (!inflate_carefully(&self)) return false;
        inflate_quickly(&self, pause);
        pause =
            inflate_pairs(&self) >= WORTHWHILE_PAIR_BYTES ? 1 : HR_MIN(2 * pause, LONGEST_PAUSE);
    }
    return self.out == self.out_end;
}

/* A NULL `to` only checks. */
static bool walk_literals(hr_bytes from, size_t size, uint8_t *to)
{
    inflation self = {.in = from.data, .in_end = from.data + from.size};
    uint64_t stated;
    if (!hr_read_varint(&self.in, self.in_end, &stated) || stated != size) return false;
    size_t made = 0;
    for (size_t length; self.in < self.in_end; self.in += length, made += length) {
        size_t tag = *self.in++;
        if (tag % 4 != LITERAL || !read_literal_size(&self, tag, &length)) return false;
        if (to) memmove(to + made, self.in, length);
    }
    return made == size;
}

bool hr_snappy_join_literals(uint8_t *data, size_t stored_size, size_t size)
{
    hr_bytes from = {data, stored_size};
    return walk_literals(from, size, NULL) && walk_literals(from, size, data);
}
