/* The launchers' variables. Each test has a process, and so an environment, of its own. */
#include "tests/support/numbered.h"

#include <stdlib.h>

static void set_ranks(const char *rank_name, const char *rank, const char *size_name,
                      const char *size)
{
    setenv(rank_name, rank, 1);
    setenv(size_name, size, 1);
}

/* `note` is part of the notes, or NULL if there are none. */
static void assert_reads(hr_reader_options options, int64_t first, int64_t records,
                         const char *note)
{
    hr_reader *reader = must_open_options(&options);
    const char *notes = hr_reader_get_stats(reader)->notes;
    if (note)
        assert_contains(notes, note);
    else
        cr_assert_str_empty(notes);
    epoch_field ids = read_epoch(reader, "id");
    cr_assert_eq(ids.samples, records);
    cr_assert_eq(*(const int64_t *)ids.data, first);
    hr_reader_close(reader);
}

Test(launcher, paddle_and_pmi_are_asked_and_silence_under_them_is_noted)
{
    static const char *const names[][2] = {{"PMI_RANK", "PMI_SIZE"},
                                           {"PADDLE_TRAINER_ID", "PADDLE_TRAINERS_NUM"}};
    hr_reader_options options = numbered(FIXED, 40, 1, 16);
    for (size_t i = 0; i < HR_COUNT(names); i++) {
        set_ranks(names[i][0], "1", names[i][1], "4");
        options.shard = NULL;
        assert_reads(options, 0, 40, names[i][1]);
        options.shard = "auto";
        assert_reads(options, 1, 10, NULL);
        options.shard = "none";
        assert_reads(options, 0, 40, NULL);
    }
}

Test(launcher, mpirun_goes_before_the_srun_that_starts_its_proxies)
{
    hr_reader_options options = numbered(FIXED, 40, 1, 16);
    options.shard = "auto";
    set_ranks("SLURM_PROCID", "1", "SLURM_STEP_NUM_TASKS", "2");
    set_ranks("PMI_RANK", "5", "PMI_SIZE", "8");
    assert_reads(options, 5, 5, NULL);
    int64_t rank, ranks;
    cr_assert(hr_launcher_rank(&rank, &ranks) && rank == 5 && ranks == 8);
}

Test(launcher, the_tasks_of_srun_may_be_unrelated_also_with_its_pmi)
{
    hr_reader_options options = numbered(FIXED, 40, 1, 16);
    set_ranks("SLURM_PROCID", "1", "SLURM_STEP_NUM_TASKS", "2");
    set_ranks("PMI_RANK", "1", "PMI_SIZE", "2");
    int64_t rank, ranks;
    cr_assert_not(hr_launcher_rank(&rank, &ranks));
    assert_reads(options, 0, 40, NULL);
    options.shard = "auto";
    assert_reads(options, 1, 20, NULL);
    setenv("MPI_LOCALNRANKS", "1", 1);
    cr_assert(hr_launcher_rank(&rank, &ranks));
}

Test(launcher, finding_none_is_noted)
{
    hr_reader_options options = numbered(FIXED, 40, 1, 16);
    assert_reads(options, 0, 40, NULL);
    options.shard = "auto";
    assert_reads(options, 0, 40, "give rank and world_size");
    options.shard = NULL;
    options.world_size = 1;
    assert_reads(options, 0, 40, NULL);
}
