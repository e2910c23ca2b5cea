#include "tests/parsers/audio/files.h"

#include <math.h>
#include <stdlib.h>

const char *write_recording(const char *path, int format, int rate, int channels, double seconds)
{
    SF_INFO info = {.samplerate = rate, .channels = channels, .format = format};
    SNDFILE *file = sf_open(path, SFM_WRITE, &info);
    if (!file) abort();
    float values[1024];
    int frames = (int)(seconds * rate), stride = 1024 / channels;
    for (int first = 0; first < frames; first += stride) {
        int count = frames - first < stride ? frames - first : stride;
        for (int i = 0; i < count * channels; i++) {
            int frame = first + i / channels;
            double time = (double)frame / rate;
            values[i] = (float)(sin((900 + 70 * time) * time + i % channels) / 2);
        }
        sf_writef_float(file, values, count);
    }
    sf_close(file);
    return path;
}
