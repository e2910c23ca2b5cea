/* The pages' checksums are not compared, since FLAC's own cover the samples. */
#include "parsers/audio/codec/flac/ogg.h"

#define PAGE_HEADER_BYTES 27
#define FLAGS_AT 5
#define SERIAL_AT 14
#define IS_LAST_PAGE 4
/* The first page has one segment. It starts with a name, a version and a count of packets. */
#define FIRST_PACKET_AT (PAGE_HEADER_BYTES + 1)
#define PREFIX_BYTES 9

bool hr_is_ogg_flac(hr_bytes file)
{
    return file.size >= FIRST_PACKET_AT + PREFIX_BYTES + 4 && hr_starts_with(file, "OggS", 4) &&
           file.data[PAGE_HEADER_BYTES - 1] == 1 &&
           file.data[PAGE_HEADER_BYTES] >= PREFIX_BYTES + 4 &&
           memcmp(file.data + FIRST_PACKET_AT, "\177FLAC", 5) == 0;
}

hr_status hr_unwrap_ogg_flac(hr_bytes file, hr_arena *arena, hr_bytes *stream, hr_error *err)
{
    uint8_t *joined = hr_arena_alloc(arena, file.size);
    if (!joined) return hr_no_memory(err);
    size_t size = 0;
    bool has_ended = false;
    for (hr_bytes rest = file; rest.size >= PAGE_HEADER_BYTES && hr_starts_with(rest, "OggS", 4);) {
        if (has_ended || hr_load_le32(rest.data + SERIAL_AT) != hr_load_le32(file.data + SERIAL_AT))
            return hr_fail(err, HR_EDATA, "the Ogg FLAC file holds more than one stream");
        size_t header = PAGE_HEADER_BYTES + rest.data[PAGE_HEADER_BYTES - 1], body = 0;
        if (header > rest.size) break;
        for (size_t i = PAGE_HEADER_BYTES; i < header; i++) body += rest.data[i];
        if (body > rest.size - header) break;
        memcpy(joined + size, rest.data + header, body);
        size += body;
        has_ended = rest.data[FLAGS_AT] & IS_LAST_PAGE;
        rest = (hr_bytes){rest.data + header + body, rest.size - header - body};
    }
    if (!has_ended) return hr_fail(err, HR_EDATA, "the Ogg FLAC file is cut off or damaged");
    *stream = (hr_bytes){joined + PREFIX_BYTES, size - PREFIX_BYTES};
    return HR_OK;
}
