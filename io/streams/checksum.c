#include "io/streams/checksum.h"

#include "core/base/wide_vectors.h"

#include <isa-l/crc.h>

/* ISA-L takes an int. */
#define LARGEST_PIECE ((size_t)1 << 30)

uint32_t hr_crc32(const void *data, size_t size)
{
    return hr_crc32_extend(0, data, size);
}

uint32_t hr_crc32_extend(uint32_t crc, const void *data, size_t size)
{
    crc = crc32_gzip_refl(crc, data, size);
    hr_clear_wide_vectors();
    return crc;
}

uint32_t hr_masked_crc32c(const void *data, size_t size)
{
    unsigned char *at = (unsigned char *)data;
    uint32_t crc = UINT32_MAX;
    for (; size > LARGEST_PIECE; size -= LARGEST_PIECE, at += LARGEST_PIECE)
        crc = crc32_iscsi(at, (int)LARGEST_PIECE, crc);
    crc = ~crc32_iscsi(at, (int)size, crc);
    hr_clear_wide_vectors();
    return (crc >> 15 | crc << 17) + 0xA282EAD8u;
}
