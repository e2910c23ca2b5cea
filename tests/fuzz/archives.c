/* A target for zip archives and .npz. */
#include "io/streams/checksum.h"
#include "tests/fuzz/fuzz.h"
#include "tests/readers/zip/zip_files.h"

/* Gives each stored member its CRC, so that the header of a changed array is still parsed. */
static void seal(const char *name, uint8_t *file, size_t size)
{
    (void)name;
    for (size_t at = 0; at + 46 <= size; at++) {
        uint8_t *entry = file + at;
        if (memcmp(entry, "PK\x01\x02", 4) != 0 || hr_load_le16(entry + 10)) continue;
        size_t header = hr_load_le32(entry + 42), length = hr_load_le32(entry + 20);
        if (header + 30 > size) continue;
        size_t data =
            header + 30 + hr_load_le16(file + header + 26) + hr_load_le16(file + header + 28);
        if (data + length <= size) hr_store_le32(entry + 16, hr_crc32(file + data, length));
    }
}

static void seeds(seed_list *list)
{
    static const struct {
        const char *options, *name, *second;
        hr_buf (*make)(bool zip64);
    } jobs[] = {
        {"source=a.zip", "a.zip", NULL, zip_of_classes},
        {"source=a.zip\nformat=zip(\"all/[ab]*\")\nencoding=cp850", "a.zip", NULL, zip_of_classes},
        {"source=*.zip\nformat=zip(labels=false)\non_error=skip", "a.zip", "b.zip", zip_of_classes},
        {"source=a.npz", "a.npz", NULL, zip_of_arrays},
        {"source=a.npz\nformat=npz(z, y)\nverify=true", "a.npz", NULL, zip_of_arrays},
        {"source=*.npz", "a.npz", "b.npz", zip_of_arrays},
    };
    for (size_t i = 0; i < 2 * HR_COUNT(jobs); i++) {
        hr_buf file = jobs[i / 2].make(i % 2);
        hr_bytes content = {file.data, file.size};
        seed_job(list, "%s", jobs[i / 2].options);
        seed_file(list, jobs[i / 2].name, content);
        if (jobs[i / 2].second) seed_file(list, jobs[i / 2].second, content);
        hr_buf_free(&file);
    }
}

const fuzz_target fuzz_archives = {
    .name = "archives", .seeds = seeds, .run = run_job, .seal = seal};
