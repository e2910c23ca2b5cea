#include "parsers/audio/codec/ogg_pages.h"

#include <isa-l/crc.h>

enum {
    FLAGS_AT = 5,
    GRANULE_AT = 6,
    SERIAL_AT = 14,
    NUMBER_AT = 18,
    CRC_AT = 22,
    HEADER_BYTES = 27
};
enum { LAST_PAGE = 4 };
#define FULL_SEGMENT 255
#define VORBIS_BLOCK_SIZES_AT 28
#define MOST_OPUS_PACKET_GRANULES 5760
#define FLAC_MAGIC "\177FLAC"
#define ADVICE "; convert it to FLAC or Opus, as with ffmpeg"

typedef struct ogg_page {
    const uint8_t *header;
    hr_bytes segments; /* their sizes */
    hr_bytes body;
} ogg_page;

typedef struct page_walk {
    hr_ogg_survey *survey;
    int headers_left;        /* packets that come before the audio */
    int block_sizes[2];      /* of Vorbis: short and long */
    int last_block_size;     /* 0 at first */
    int64_t packet_granules; /* of the packet that has begun, or -1 */
    int64_t sums[3];         /* of granules, at the last pages that ended audio, newest first */
} page_walk;

/* False if it is cut off. */
static bool take_page(hr_bytes rest, ogg_page *page)
{
    if (rest.size < HEADER_BYTES) return false;
    size_t count = rest.data[HEADER_BYTES - 1], size = 0;
    if (rest.size < HEADER_BYTES + count) return false;
    for (size_t i = 0; i < count; i++) size += rest.data[HEADER_BYTES + i];
    const uint8_t *segments = rest.data + HEADER_BYTES;
    *page = (ogg_page){rest.data, {segments, count}, {segments + count, size}};
    return rest.size >= HEADER_BYTES + count + size;
}

static bool has_right_checksum(const ogg_page *page)
{
    static const uint8_t blank[4];
    const uint8_t *rest = page->header + CRC_AT + sizeof blank;
    /* ISA-L inverts the sum before and after, which Ogg does not. */
    uint32_t sum = crc32_ieee(UINT32_MAX, page->header, CRC_AT);
    sum = crc32_ieee(sum, blank, sizeof blank);
    sum = crc32_ieee(sum, rest, (uint64_t)(page->body.data + page->body.size - rest));
    return ~sum == hr_load_le32(page->header + CRC_AT);
}

static hr_status identify(page_walk *walk, hr_bytes packet, hr_error *err)
{
    hr_ogg_survey *survey = walk->survey;
    if (hr_starts_with(packet, "OpusHead", 8)) {
        survey->name = "Opus";
        survey->is_opus = true;
        walk->headers_left = 2;
        return HR_OK;
    }
    if (hr_starts_with(packet, "\1vorbis", 7) && packet.size > VORBIS_BLOCK_SIZES_AT) {
        survey->name = "Vorbis";
        walk->headers_left = 3;
        walk->block_sizes[0] = 1 << (packet.data[VORBIS_BLOCK_SIZES_AT] & 15);
        walk->block_sizes[1] = 1 << (packet.data[VORBIS_BLOCK_SIZES_AT] >> 4);
        return HR_OK;
    }
    if (hr_starts_with(packet, FLAC_MAGIC, strlen(FLAC_MAGIC))) {
        survey->name = "Ogg FLAC";
        return HR_OK;
    }
    if (hr_starts_with(packet, "Speex", 5))
        return hr_fail(err, HR_EDATA, "it is Speex, which is not supported" ADVICE);
    return hr_fail(err, HR_EDATA, "the Ogg file holds neither Vorbis nor Opus" ADVICE);
}

/* From the packet's first two bytes: section 3.1 of RFC 6716. It is 0 if they are not valid. */
static int64_t opus_granules(const uint8_t *packet, size_t size)
{
    static const int silk[] = {480, 960, 1920, 2880};
    if (!size) return 0;
    int config = packet[0] >> 3, code = packet[0] & 3;
    int each = config < 12   ? silk[config & 3]
               : config < 16 ? 480 << (config & 1)
                             : 120 << (config & 3);
    int count = code == 0 ? 1 : code < 3 ? 2 : size > 1 ? packet[1] & 0x3F : 0;
    return each * count <= MOST_OPUS_PACKET_GRANULES ? each * count : 0;
}

/* Which modes have long blocks is said only at the end of the codebooks. This takes them to be
 * libvorbis's, and where they are not, the positions will not fit. */
static int64_t vorbis_granules(page_walk *walk, uint8_t first_byte)
{
    int last = walk->last_block_size;
    walk->last_block_size = walk->block_sizes[first_byte >> 1 & 1];
    return last ? (last + walk->last_block_size) / 4 : 0;
}

static int64_t start_packet(page_walk *walk, const uint8_t *packet, size_t size)
{
    hr_ogg_survey *survey = walk->survey;
    if (walk->headers_left) return 0;
    if (survey->is_opus) {
        int64_t granules = opus_granules(packet, size);
        survey->is_regular &= granules > 0;
        survey->most_granules += granules;
        return granules;
    }
    bool is_audio = size && !(packet[0] & 1);
    survey->is_regular &= is_audio;
    survey->most_granules += walk->block_sizes[1] / 2;
    return is_audio ? vorbis_granules(walk, packet[0]) : 0;
}

static void follow_packets(page_walk *walk, const ogg_page *page)
{
    int64_t sum = walk->sums[0];
    const uint8_t *at = page->body.data;
    for (size_t i = 0; i < page->segments.size; at += page->segments.data[i++]) {
        size_t size = page->segments.data[i];
        if (walk->packet_granules < 0) walk->packet_granules = start_packet(walk, at, size);
        if (size == FULL_SEGMENT) continue;
        if (walk->headers_left) walk->headers_left--;
        sum += walk->packet_granules;
        walk->packet_granules = -1;
    }
    if (sum == walk->sums[0]) return;
    int64_t position = (int64_t)hr_load_le64(page->header + GRANULE_AT);
    bool ends_early =
        page->header[FLAGS_AT] & LAST_PAGE && position >= walk->sums[0] && position < sum;
    walk->survey->is_regular &= position == sum || ends_early;
    memmove(walk->sums + 1, walk->sums, 2 * sizeof *walk->sums);
    walk->sums[0] = sum;
    walk->survey->tail_granules = sum - walk->sums[2];
}

static hr_status refuse_streams(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the Ogg file holds several streams" ADVICE);
}

hr_status hr_ogg_survey_pages(hr_bytes file, hr_ogg_survey *survey, hr_error *err)
{
    *survey = (hr_ogg_survey){.name = "Ogg", .is_regular = true};
    page_walk walk = {.survey = survey, .packet_granules = -1};
    hr_bytes rest = file;
    uint32_t last_number = 0;
    for (bool ended = false; !ended;) {
        ogg_page page;
        if (!take_page(rest, &page))
            return hr_fail(err, HR_EDATA, "the %s file is cut off: it lacks its last page",
                           survey->name);
        if (!hr_starts_with(rest, "OggS", 4) || !has_right_checksum(&page))
            return hr_fail(err, HR_EDATA,
                           "the %s file is damaged: the page at byte %zu has a wrong checksum",
                           survey->name, survey->size);
        if (memcmp(page.header + SERIAL_AT, file.data + SERIAL_AT, 4) != 0)
            return refuse_streams(err);
        uint32_t number = hr_load_le32(page.header + NUMBER_AT);
        if (survey->size && number != last_number + 1)
            return hr_fail(err, HR_EDATA, "the %s file is damaged: a page is missing at byte %zu",
                           survey->name, survey->size);
        hr_status status = survey->size ? HR_OK : identify(&walk, page.body, err);
        if (status) return status;
        follow_packets(&walk, &page);
        last_number = number;
        ended = page.header[FLAGS_AT] & LAST_PAGE;
        survey->size = (size_t)(page.body.data + page.body.size - file.data);
        rest = (hr_bytes){file.data + survey->size, file.size - survey->size};
    }
    /* libsndfile would read the first alone. */
    return hr_starts_with(rest, "OggS", 4) ? refuse_streams(err) : HR_OK;
}

size_t hr_ogg_join_pages(hr_bytes pages, uint8_t *out)
{
    size_t size = 0;
    for (ogg_page page; take_page(pages, &page); size += page.body.size) {
        memcpy(out + size, page.body.data, page.body.size);
        size_t taken = HEADER_BYTES + page.segments.size + page.body.size;
        pages = (hr_bytes){pages.data + taken, pages.size - taken};
    }
    return size;
}

bool hr_starts_ogg_flac(hr_bytes file)
{
    ogg_page page;
    return hr_starts_with(file, "OggS", 4) && take_page(file, &page) &&
           hr_starts_with(page.body, FLAC_MAGIC, strlen(FLAC_MAGIC));
}
