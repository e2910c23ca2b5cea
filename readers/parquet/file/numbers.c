#include "readers/parquet/file/numbers.h"

#include "core/tensor/decimal.h"

#define BATCH 256
#define INT96_BYTES 12
#define JULIAN_DAY_OF_1970 2440588
#define NANOSECONDS_IN_A_DAY 86400000000000u

/* Outside the years 1677 to 2262 this wraps around, as it does in pyarrow. */
static uint64_t nanoseconds_of(const uint8_t *int96)
{
    uint64_t days = (uint64_t)hr_load_le32(int96 + 8) - JULIAN_DAY_OF_1970;
    return days * NANOSECONDS_IN_A_DAY + hr_load_le64(int96);
}

static void store_decimal(const uint8_t *digits, size_t size, int32_t scale, uint8_t *to)
{
    double value = hr_decimal_to_double(digits, size, scale);
    memcpy(to, &value, sizeof value);
}

static void convert(const hr_parquet_column *column, const uint8_t *restrict from, size_t count,
                    uint8_t *restrict to)
{
    size_t size = column->stored_size;
    if (column->conversion == HR_PARQUET_NANOSECONDS)
        for (size_t i = 0; i < count; i++)
            hr_store_le64(to + 8 * i, nanoseconds_of(from + i * size));
    else if (column->conversion == HR_PARQUET_DECIMAL)
        for (size_t i = 0; i < count; i++)
            store_decimal(from + i * size, size, column->scale, to + 8 * i);
    else if (column->item_size == 2)
        for (size_t i = 0; i < count; i++) hr_store_le16(to + 2 * i, hr_load_le16(from + 4 * i));
    else
        for (size_t i = 0; i < count; i++) to[i] = from[4 * i];
}

/* These are big-endian, and may be padded with their sign. */
static hr_status convert_decimals(const hr_bytes *from, size_t count, int32_t scale, uint8_t *to,
                                  hr_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t *first = from[i].data, *end = first + from[i].size;
        while (end - first > 1 && first[0] == (first[1] & 0x80 ? 0xFF : 0)) first++;
        size_t size = (size_t)(end - first);
        if (!size || size > HR_DECIMAL_MAX_BYTES)
            return hr_fail(err, HR_EDATA, "a decimal has %zu bytes, but must have 1 to %d", size,
                           HR_DECIMAL_MAX_BYTES);
        uint8_t digits[HR_DECIMAL_MAX_BYTES];
        for (size_t byte = 0; byte < size; byte++) digits[byte] = first[size - 1 - byte];
        store_decimal(digits, size, scale, to + 8 * i);
    }
    return HR_OK;
}

hr_status hr_parquet_read_numbers(const hr_parquet_column *column, hr_values *values, size_t count,
                                  void *to, hr_error *err)
{
    if (column->conversion == HR_PARQUET_AS_STORED) return hr_values_read(values, count, to, err);
    hr_status rc = HR_OK;
    for (size_t done = 0, step; done < count && !rc; done += step) {
        uint8_t *out = (uint8_t *)to + done * column->item_size;
        step = HR_MIN(count - done, BATCH);
        if (column->type >= HR_PARQUET_BYTE_ARRAY) {
            hr_bytes views[BATCH];
            rc = hr_values_view(values, &step, views, err);
            if (!rc) rc = convert_decimals(views, step, column->scale, out, err);
        } else {
            uint8_t stored[BATCH * INT96_BYTES];
            rc = hr_values_read(values, step, stored, err);
            if (!rc) convert(column, stored, step, out);
        }
    }
    return rc;
}
