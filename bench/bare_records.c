/* The least that any loader of Fashion-MNIST's RecordIO must do: read each chunk, verify its
 * checksum, and convert its images into a float32 batch. No shuffle, no threads, no generality. */
#include "reading.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <unistd.h>

enum { PIXELS = 784, BATCH = 128, MAX_CHUNK = 16 << 20, MAGIC = 0x01020304 };

typedef struct chunk_header {
    uint32_t magic, records, crc, compressor, size;
} chunk_header;

static _Alignas(64) uint8_t chunk[MAX_CHUNK];
static _Alignas(64) float images[BATCH][PIXELS];
static uint8_t labels[BATCH];

static uint32_t u32_at(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

#ifdef __x86_64__
__attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#endif
static void
convert(float *restrict image, const uint8_t *restrict pixels)
{
    for (int i = 0; i < PIXELS; i++) image[i] = (float)pixels[i] * (1.0f / 255);
}

/* Skips a tensor's version, empty LoD, second version and descriptor. */
static const uint8_t *elements(const uint8_t *tensor)
{
    return tensor + 20 + u32_at(tensor + 16);
}

static int64_t run_epoch(void *descriptor)
{
    int file = *(int *)descriptor;
    int64_t samples = 0;
    chunk_header header;
    insist(lseek(file, 0, SEEK_SET) == 0, "cannot rewind");
    while (read(file, &header, sizeof header) == sizeof header) {
        insist(header.magic == MAGIC && header.compressor == 0 && header.size <= MAX_CHUNK,
               "needs uncompressed Fluid RecordIO");
        insist(read(file, chunk, header.size) == header.size, "a chunk is cut off");
        insist(libdeflate_crc32(0, chunk, header.size) == header.crc, "wrong checksum");
        const uint8_t *record = chunk;
        for (uint32_t i = 0; i < header.records; i++, samples++) {
            const uint8_t *pixels = elements(record + 8); /* after its length and tensor count */
            const uint8_t *label = elements(pixels + PIXELS);
            record += 4 + u32_at(record);
            insist(label + 1 == record, "needs records of 784 pixels and a one-byte label");
            convert(images[samples % BATCH], pixels);
            labels[samples % BATCH] = *label;
            /* As if a trainer read the batch, so that no store is optimised away. */
            __asm__ volatile("" : : "r"(images), "r"(labels) : "memory");
        }
    }
    insist(samples > 0, "the file has no records");
    return samples;
}

int main(int argc, char **argv)
{
    insist(argc == 4 && !strcmp(argv[2], "--seconds"), "usage: bare_records FILE --seconds S");
    int file = open(argv[1], O_RDONLY);
    insist(file >= 0, "cannot open the file");
    double seconds = strtod(argv[3], NULL);

    run_epoch(&file);
    print_reading(run_epoch, &file, seconds);
    return 0;
}
