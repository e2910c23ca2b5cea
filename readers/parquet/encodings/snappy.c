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

typedef struct inflation {
    const uint8_t *in, *in_end;
    uint8_t *start, *out, *out_end;
} inflation;

/* For each tag: its element's size, and above that the high bits of a short offset. */
#define SIZE_OF(tag) ((tag) % 4 == COPY_1 ? 4 + (tag) / 4 % 8 : 1 + (tag) / 4)
#define ENTRY(tag) (SIZE_OF(tag) | ((tag) % 4 == COPY_1 ? (tag) / 32 << 8 : 0))
#define ENTRIES_4(tag) ENTRY(tag), ENTRY((tag) + 1), ENTRY((tag) + 2), ENTRY((tag) + 3)
#define ENTRIES_16(tag) \
    ENTRIES_4(tag), ENTRIES_4((tag) + 4), ENTRIES_4((tag) + 8), ENTRIES_4((tag) + 12)
#define ENTRIES_64(tag) \
    ENTRIES_16(tag), ENTRIES_16((tag) + 16), ENTRIES_16((tag) + 32), ENTRIES_16((tag) + 48)
static const uint16_t entries[256] = {ENTRIES_64(0), ENTRIES_64(64), ENTRIES_64(128),
                                      ENTRIES_64(192)};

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

/* Takes elements for as long as they are usual, and the ends of both buffers are far. A copy
 * follows nearly every literal, so each turn takes both, and no branch tells copies apart. */
static void inflate_quickly(inflation *self)
{
    if (self->in_end - self->in <= MARGIN || self->out_end - self->out <= MARGIN) return;
    static const uint16_t offset_masks[] = {[COPY_1] = 0xFF, [COPY_2] = 0xFFFF, [COPY_4] = 0};
    const uint8_t *in = self->in, *in_limit = self->in_end - MARGIN, *start = self->start;
    uint8_t *out = self->out, *out_limit = self->out_end - MARGIN;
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
        size_t kind = tag % 4, size = entries[tag] & 0xFF;
        size_t offset = (entries[tag] & 0xFF00) | (hr_load_le16(in + 1) & offset_masks[kind]);
        /* A second literal and the longest kind of copy come out with the offset 0. */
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
    size_t tag = *self->in++, kind = tag & 3, size = entries[tag] & 0xFF, offset;
    size_t room = (size_t)(self->out_end - self->out);
    if (kind == LITERAL) {
        if (!read_literal_size(self, tag, &size) || size > room) return false;
        memcpy(self->out, self->in, size);
        self->in += size;
    } else {
        if (!read_number(self, kind == COPY_4 ? 4 : kind, &offset)) return false;
        offset |= entries[tag] & 0xFF00;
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
    for (inflate_quickly(&self); self.in < self.in_end; inflate_quickly(&self))
        if (!inflate_carefully(&self)) return false;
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
