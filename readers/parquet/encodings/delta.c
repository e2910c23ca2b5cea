#include "readers/parquet/encodings/delta.h"

#include "readers/parquet/encodings/zigzag.h"

static bool read_zigzag(hr_delta *self, uint64_t *value)
{
    if (!hr_read_varint(&self->at, self->end, value)) return false;
    *value = hr_unzigzag(*value);
    return true;
}

bool hr_delta_start(hr_delta *self, hr_bytes input, const hr_page_kernels *kernels)
{
    *self = (hr_delta){.at = input.data, .end = input.data + input.size, .kernels = kernels};
    /* A page of nulls may have no header. */
    if (!input.size) return true;
    uint64_t block_length, total;
    if (!hr_read_varint(&self->at, self->end, &block_length) ||
        !hr_read_varint(&self->at, self->end, &self->miniblocks) ||
        !hr_read_varint(&self->at, self->end, &total) || !read_zigzag(self, &self->last))
        return false;
    if (total > INT32_MAX || block_length > INT32_MAX || !self->miniblocks) return false;
    self->miniblock_length = block_length / self->miniblocks;
    self->decoded[0] = self->last;
    self->count = total > 0;
    self->left = total - self->count;
    return self->miniblock_length && self->miniblock_length % HR_DELTA_GROUP == 0;
}

static bool start_miniblock(hr_delta *self)
{
    if (!self->widths_left) {
        if (!read_zigzag(self, &self->least_delta) ||
            self->miniblocks > (size_t)(self->end - self->at))
            return false;
        self->widths = self->at;
        self->widths_left = self->miniblocks;
        self->at += self->miniblocks;
    }
    self->width = *self->widths++;
    self->widths_left--;
    self->miniblock_left = self->miniblock_length;
    return self->width <= 64;
}

const uint8_t *hr_delta_end(const hr_delta *delta)
{
    hr_delta walk = *delta;
    for (; walk.left; walk.left -= HR_MIN(walk.left, walk.miniblock_length)) {
        if (!start_miniblock(&walk)) return NULL;
        uint64_t size = walk.miniblock_length / 8 * (uint64_t)walk.width;
        if (size > (size_t)(walk.end - walk.at)) return NULL;
        walk.at += size;
    }
    return walk.at;
}

static uint64_t load_wide(const uint8_t *from, size_t bit, int width)
{
    const uint8_t *at = from + bit / 8;
    uint64_t value = hr_load_le64(at) >> bit % 8;
    if (bit % 8) value |= (uint64_t)at[8] << (64 - bit % 8);
    return value & UINT64_MAX >> (64 - width);
}

bool hr_delta_refill(hr_delta *self)
{
    if (!self->left || (!self->miniblock_left && !start_miniblock(self))) return false;
    size_t count = HR_MIN(self->left, HR_DELTA_GROUP), width = (size_t)self->width;
    size_t available = (size_t)(self->end - self->at);
    /* The last miniblock may lack its padding. */
    if (count * width > available * 8) return false;
    uint64_t last = self->last, least = self->least_delta;
    if (width <= 32) {
        uint32_t deltas[HR_DELTA_GROUP];
        self->kernels->unpack(self->at, self->width, (count + 7) / 8, deltas);
        for (size_t i = 0; i < count; i++) self->decoded[i] = last += least + deltas[i];
    } else {
        for (size_t i = 0; i < count; i++)
            self->decoded[i] = last += least + load_wide(self->at, i * width, self->width);
    }
    self->last = last;
    self->at += HR_MIN(available, HR_DELTA_GROUP / 8 * width);
    self->miniblock_left -= HR_DELTA_GROUP;
    self->left -= count;
    self->next = 0;
    self->count = count;
    return true;
}

bool hr_delta_read(hr_delta *self, size_t count, size_t size, void *to)
{
    uint8_t *out = to;
    for (size_t done = 0, step; done < count; done += step) {
        if (self->next == self->count && !hr_delta_refill(self)) return false;
        const uint64_t *from = self->decoded + self->next;
        step = HR_MIN(count - done, self->count - self->next);
        self->next += step;
        if (!out) continue;
        if (size == 8)
            memcpy(out + done * 8, from, step * 8);
        else
            for (size_t i = 0; i < step; i++)
                hr_store_le32(out + (done + i) * 4, (uint32_t)from[i]);
    }
    return true;
}
