/* Made-up images, and libjpeg-turbo's own account of them. Free what is returned with free(). */
#pragma once

#include "core/base/bytes.h"
#include "core/random/rng.h"

typedef struct photo {
    int width, height, channels;
    uint8_t *pixels;
} photo;

/* The scans of a progressive file. */
typedef enum scan_script {
    SCRIPT_LIBJPEG,
    SCRIPT_MOZJPEG,  /* like one of its choices: DC is whole at once, and luma's has its own scan */
    SCRIPT_SPECTRAL, /* bands, and no refinement */
    SCRIPT_RANDOM,   /* from the style's `script_seed` */
} scan_script;

typedef struct jpeg_style {
    int quality;
    int across, down; /* the sampling of luma, over that of chroma */
    int restart_interval;
    bool progressive, arithmetic;
    bool own_tables;  /* Huffman tables made for this image */
    int scans;        /* keeps only so many of a progressive file's; 0 for all */
    int orientation;  /* 0 for no EXIF */
    int restart_rows; /* gives each scan a restart interval of its own */
    scan_script script;
    uint64_t script_seed;
} jpeg_style;

/* Gradients, hard edges and noise, so that any misplaced pixel shows. */
photo make_photo(int width, int height, int channels, hr_rng *rng);
hr_bytes encode_photo(photo image, jpeg_style style);
/* The whole of a grey or colour file, as RGB at 1 / `factor` of its size. */
photo decode_photo(hr_bytes file, int factor);

static inline hr_bytes photo_bytes(photo image)
{
    return (hr_bytes){image.pixels, (size_t)image.width * image.height * image.channels};
}

static inline int draw_between(hr_rng *rng, int least, int greatest)
{
    return least + (int)hr_rng_below(rng, (uint64_t)greatest - least + 1);
}
