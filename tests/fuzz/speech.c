/* LibriSpeech's transcripts, and the names of the files beside them. */
#include "tests/fuzz/fuzz.h"

static void seeds(seed_list *list)
{
    static const char *const sources[] = {"dev", "dev/7-12.trans.txt", "dev/*.flac"};
    for (size_t i = 0; i < HR_COUNT(sources); i++) {
        seed_job(list, "source=%s\nformat=librispeech\nbatch_size=2", sources[i]);
        seed_file(list, "dev/7-12.trans.txt", LITERAL("7-12-01 IT'S LATE\r\n\n7-12-00\tA WIND"));
        seed_file(list, "dev/7-12-00.flac", LITERAL("a"));
        seed_file(list, "dev/7-12-01.flac", LITERAL("b"));
    }
}

const fuzz_target fuzz_librispeech = {.name = "librispeech", .seeds = seeds, .run = run_job};
