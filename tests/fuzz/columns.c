/* Two targets: .npy samples, and the files that the steps on columns read. */
#include "tests/fuzz/fuzz.h"

static void seed_array(seed_list *list, const char *name, const char *header, size_t bytes)
{
    uint8_t file[256] = "\x93NUMPY\1";
    size_t size = strlen(header);
    hr_store_le16(file + 8, (uint16_t)size);
    uint8_t *elements = mempcpy(file + 10, header, size);
    for (size_t i = 0; i < bytes; i++) elements[i] = (uint8_t)(37 * i);
    seed_file(list, name, (hr_bytes){file, 10 + size + bytes});
}

static void array_seeds(seed_list *list)
{
    static const char *const chains[] = {
        "decode_npy", "decode_npy(dtype=float16) | standardize(1, 2) | fill_missing(0)",
        "decode_npy(ragged=true) | pad_sequence\nbatch_size=2",
        "decode_npy(dtype=bool, shape=[-1, 3, -1])"};
    for (size_t i = 0; i < HR_COUNT(chains); i++) {
        seed_job(list, "source=d\nparser_chain=%s", chains[i]);
        seed_array(list, "d/a/0.npy", "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3, 2)}",
                   24);
        seed_array(list, "d/b/0.npy",
                   "{'descr': '<i2', 'fortran_order': False, 'shape': (1, 3, 2)}", 12);
    }
    seed_job(list, "source=d\nparser_chain=decode_npy | stack");
    seed_array(list, "d/a/0.npy", "{'descr': '|b1', 'fortran_order': False, 'shape': ()}", 1);
}

static void column_seeds(seed_list *list)
{
    static const char stats[] =
        "{\"format\": \"headrace-stats\", \"version\": 1, \"columns\": [\n"
        "{\"name\": \"d1\", \"field\": \"x\", \"position\": 0, \"mean\": 1.5, \"std\": 0},\n"
        "{\"name\": \"d1\", \"field\": \"y\", \"position\": 0, \"mean\": null},\n"
        "{\"name\": \"d2\", \"mean\": -2e1, \"std\": 3, \"values\": [[2, 1], [-10, 1]]},\n"
        "{\"name\": \"t\", \"type\": \"bytes\", \"unlisted\": 1, \"values\": [[\"\\u00e9\", "
        "2]]}]}\n";
    static const char *const jobs[][2] = {
        {"csv(\"d*\", text=t) | standardize(s) | fill_missing(0, indicator=m) | class_id(file=s, "
         "unknown=u)",
         "d1,d2,t\n1,2,\xC3\xA9\n,NA,\n"},
        {"csv(ints=\"d?\", text=t) | class_id(file=s, in=[d2, t], unknown=-1) | stack | "
         "standardize(s) | fill_missing([1, 2, 3])",
         "d1,d2,t\n1,2,a\n,,\n"},
        {"json(\"d*:int8\", t) | fill_missing(0.5, integer=1, text=a) | class_id(file=names, in=t)",
         "{\"d1\": 1, \"d2\": null, \"t\": \"b\"}\n{}\n"}};
    for (size_t i = 0; i < HR_COUNT(jobs); i++) {
        seed_text(list, "table", jobs[i][0], jobs[i][1]);
        seed_file(list, i < 2 ? "s" : "names", i < 2 ? LITERAL(stats) : LITERAL("a\r\nb\n"));
    }
}

const fuzz_target fuzz_npy = {.name = "npy", .seeds = array_seeds, .run = run_job};
const fuzz_target fuzz_columns = {.name = "columns", .seeds = column_seeds, .run = run_job};
