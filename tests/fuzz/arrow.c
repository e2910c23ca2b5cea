/* A target for Arrow's IPC files and streams, and for what makes one table of several. */
#include "tests/fuzz/fuzz.h"
#include "tests/readers/arrow/ipc_files.h"

static void add_file(seed_list *list, const char *name, hr_buf file)
{
    seed_file(list, name, (hr_bytes){file.data, file.size});
    hr_buf_free(&file);
}

static void seeds(seed_list *list)
{
    static const hr_compression compressions[] = {HR_PLAIN, HR_LZ4, HR_ZSTD};
    for (size_t way = 0; way < 2 * HR_COUNT(compressions); way++) {
        seed_job(list, "source=a.arrow\nbuffer_type=read");
        add_file(list, "a.arrow", ipc_file(way % 2, compressions[way / 2], 32));
    }
    seed_job(list, "source=d\nformat=arrow_ipc(fill=0)\nshuffle=1\non_error=skip\nmax_errors=99");
    add_file(list, "d/k=1/a.arrow", ipc_file(false, HR_PLAIN, 8));
    add_file(list, "d/k=%41/a.arrow", ipc_file(false, HR_PLAIN, 64));
}

const fuzz_target fuzz_arrow = {.name = "arrow", .seeds = seeds, .run = run_job};
