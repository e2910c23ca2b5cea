/* The reader librispeech when memory or a disk fails. Its results are tested from Python. */
#include "tests/parsers/faults.h"
#include "tests/readers/reading.h"

TestSuite(librispeech, .init = use_scratch_cache);

Test(librispeech, each_call_may_fail)
{
    const char *recording = scratch_text("dev/7/12/7-12-0000.flac", "a");
    scratch_text("dev/7/12/7-12-0000.wav", "b");
    scratch_text("dev/7/12/7-12-0001.flac", "c");
    const char *transcript =
        scratch_text("dev/7/12/7-12.trans.txt", "7-12-0001 TWO\r\n7-12-0000 ONE\r\n");
    fail_each_call_as(scratch_path("dev"), "librispeech", NULL);
    fail_each_call_as(transcript, "librispeech", NULL);
    fail_each_call_as(recording, "librispeech", NULL);
}
