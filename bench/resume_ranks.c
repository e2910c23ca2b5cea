/* resume_ranks SOURCE CHAIN VIRTUAL_RANKS STEPS [OPTION=VALUE]...
 *
 * Reads so many shuffled, packed batches of 64 rows on one thread. Then it times opening a second
 * reader, restoring the first one's state, and its first batch. 0 virtual ranks is a plain reader.
 */
#include "bench/process.h"

enum { ROWS = 64, LENGTH = 2048 };

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void take_batches(hr_reader *reader, long count)
{
    hr_error err = {.message = "the data has ended"};
    for (hr_batch *batch; count--; hr_batch_release(batch))
        require(hr_reader_next(reader, &batch, &err) == HR_OK, &err);
}

int main(int argc, char **argv)
{
    hr_error err = {.message = "usage: resume_ranks SOURCE CHAIN RANKS STEPS [OPTION=VALUE]..."};
    hr_options *named = hr_options_create();
    require(argc >= 5 && named, &err);
    hr_reader_options *options = hr_options_struct(named);
    long steps = strtol(argv[4], NULL, 10);
    *options = (hr_reader_options){.struct_size = sizeof *options,
                                   .error = &err,
                                   .source = argv[1],
                                   .parser_chain = argv[2],
                                   .virtual_ranks = strtol(argv[3], NULL, 10),
                                   .shuffle = 1,
                                   .pack = "cut",
                                   .pack_length = LENGTH,
                                   .batch_size = ROWS,
                                   .epochs = HR_FOREVER,
                                   .threads = 1};
    for (int i = 5; i < argc; i++) {
        char *value = strchr(argv[i], '=');
        if (value) *value++ = '\0';
        require(hr_options_set(named, argv[i], value, &err) == HR_OK, &err);
    }

    double start = cpu_seconds();
    hr_reader *reader = hr_reader_open(options);
    require(reader != NULL, &err);
    take_batches(reader, steps);
    double reading = cpu_seconds() - start;
    const char *given = hr_reader_state(reader, &err);
    require(given != NULL, &err);
    char *state = strdup(given);
    long peak = process_status("VmHWM:") >> 10;
    int64_t bytes = hr_reader_get_stats(reader)->bytes;
    hr_reader_close(reader);

    start = seconds_now();
    reader = hr_reader_open(options);
    require(reader && hr_reader_restore(reader, state, &err) == HR_OK, &err);
    take_batches(reader, 1);
    printf("%s virtual ranks: %lld MB in %.2f s of CPU and %ld MiB; resumes in %.0f ms\n", argv[3],
           (long long)bytes / 1000000, reading, peak, (seconds_now() - start) * 1e3);
    hr_reader_close(reader);
    hr_options_free(named);
    free(state);
    return 0;
}
