/* resume SOURCE prints a state at 99% of a globally shuffled epoch of lines of numbers.
 * resume SOURCE STATE times opening, restoring and the first batch. */
#include "bench/process.h"

int main(int argc, char **argv)
{
    hr_error err = {.message = "usage: resume SOURCE [STATE]"};
    require(argc == 2 || argc == 3, &err);
    double start = seconds_now();
    hr_reader *reader =
        low_level_reader(.source = argv[1], .format = "text", .parser_chain = "ints", .shuffle = 1,
                         .shuffle_mode = "global", .batch_size = 256, .error = &err);
    require(reader != NULL, &err);
    if (argc == 3) require(hr_reader_restore(reader, argv[2], &err) == HR_OK, &err);
    for (int64_t left = argc == 3 ? 1 : hr_reader_batches(reader) * 99 / 100; left > 0; left--) {
        hr_batch *batch;
        require(hr_reader_next(reader, &batch, &err) == HR_OK, &err);
        hr_batch_release(batch);
    }
    if (argc == 3) {
        printf("%lld records: first batch after %.1f ms, with %ld KiB of private memory\n",
               (long long)hr_reader_records(reader), (seconds_now() - start) * 1e3,
               process_status("RssAnon:"));
    } else {
        const char *state = hr_reader_state(reader, &err);
        require(state != NULL, &err);
        puts(state);
    }
    hr_reader_close(reader);
    return 0;
}
