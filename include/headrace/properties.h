/* Numbers that say what a file or a field means, such as a sample rate. Later versions know more
 * names. Any thread may ask. */
#ifndef HEADRACE_PROPERTIES_H
#define HEADRACE_PROPERTIES_H

#include <headrace/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What the bytes of a whole file state: for audio its "sample_rate", "channels", and "duration" in
 *  seconds. NaN for another name or kind, and for a file that its decoder cannot open. */
HR_API double hr_media_property(const void *data, size_t size, const char *name);

/** What holds for all samples of a field: the "sample_rate" of a waveform, and the "frame_rate" of
 *  features, both per second; "text" is 1 for bytes that are meant as UTF-8, and 0 for any other
 *  field. NaN where the reader has no such field, or the field no such name. */
HR_API double hr_reader_property(const hr_reader *reader, const char *field, const char *name);

#ifdef __cplusplus
}
#endif
#endif
