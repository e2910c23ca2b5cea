/* The checksums of container formats. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* zlib's CRC-32. */
uint32_t hr_crc32(const void *data, size_t size);
/* That of more bytes, after those whose checksum was `crc`. */
uint32_t hr_crc32_extend(uint32_t crc, const void *data, size_t size);
/* CRC-32C, rotated and offset as TFRecord and the snappy framings store it. */
uint32_t hr_masked_crc32c(const void *data, size_t size);
