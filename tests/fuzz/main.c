/* The entry points of libFuzzer: fuzz --target=NAME [--seeds=FOLDER] [LIBFUZZER_ARGUMENT...] */
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=256:quarantine_size_mb=32";
}
/* NOLINTEND(bugprone-reserved-identifier) */

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

static const char *const ways_to_read[] = {
    "",
    "\nbatch_size=3\non_error=skip\nmeta=true",
    "\nbatch_size=16\non_error=skip",
    "\nbatch_size=5\non_error=skip\nshuffle=true\nshuffle_mode=buffer\nbuffer_size=8",
    "\nbatch_size=2\non_error=skip\nshuffle=true\nshuffle_mode=global",
    "\nbatch_size=4\non_error=skip\nworld_size=2\nrank=1",
    "\nbatch_size=7\nmax_record_bytes=200\nlast_batch=pad\nverify=true",
};

static const fuzz_target *target;
static seed_list seeds;

/* A changed file may come to name a URL. */
static void forbid_sockets(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
                !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                       &(struct sock_fprog){HR_COUNT(rules), rules}),
            "sockets cannot be forbidden: %s", strerror(errno));
}

static void save_seeds(const char *folder)
{
    for (size_t i = 0; i < seed_count(&seeds); i++) {
        char path[4200];
        snprintf(path, sizeof path, "%s/seed-%zu", folder, i);
        write_file(path, seed_at(&seeds, i));
    }
}

static const char *argument(char **words, const char *prefix)
{
    for (; *words; words++)
        if (strncmp(*words, prefix, strlen(prefix)) == 0) return *words + strlen(prefix);
    return NULL;
}

/* Without a target, it lists them. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    const char *name = argument(*argv, "--target="), *folder = argument(*argv, "--seeds=");
    for (const fuzz_target *const *each = fuzz_targets; *each; each++) {
        if (!name) puts((*each)->name);
        if (name && strcmp((*each)->name, name) == 0) target = *each;
    }
    if (name && !target) fprintf(stderr, "there is no target called '%s'\n", name);
    if (!target) exit(name ? 2 : 0);
    forbid_sockets();
    seeds = fuzz_seeds(target);
    if (folder) save_seeds(folder);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_run(target, (hr_bytes){data, size});
    return 0;
}

/* The options of a seed that has a file of the same name, and some way to read. */
static hr_bytes draw_options(const fuzz_job *given, hr_rng *rng)
{
    static char text[1200];
    for (int tries = 0; tries < 64; tries++) {
        fuzz_job other;
        if (!job_parse(seed_at(&seeds, hr_rng_below(rng, seed_count(&seeds))), &other) ||
            strcmp(other.files[0].name, given->files[0].name) != 0)
            continue;
        snprintf(text, sizeof text, "%.*s%s", (int)other.options.size, other.options.data,
                 ways_to_read[hr_rng_below(rng, HR_COUNT(ways_to_read))]);
        return (hr_bytes){(const uint8_t *)text, strlen(text)};
    }
    return given->options;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    hr_rng rng = {hr_mix(seed)};
    if (target->mutate) return target->mutate(data, size, capacity, &rng);
    fuzz_job given;
    hr_bytes whole = {data, size};
    if (!job_parse(whole, &given) || !given.file_count)
        return splice_input(data, size, capacity, whole,
                            seed_at(&seeds, hr_rng_below(&rng, seed_count(&seeds))));
    if (!hr_rng_below(&rng, 16)) {
        hr_bytes options = draw_options(&given, &rng);
        return options.data == data ? size
                                    : splice_input(data, size, capacity, given.options, options);
    }
    /* The first file is the one of interest; the others mostly go with it. */
    const job_file *file =
        &given.files[hr_rng_below(&rng, 2) ? 0 : hr_rng_below(&rng, (uint64_t)given.file_count)];
    size_t room = capacity - size + file->content.size;
    uint8_t *content = room ? malloc(room) : NULL;
    if (!content) return size;
    memcpy(content, file->content.data, file->content.size);
    size_t changed = target->has_messages ? change_message(content, file->content.size, room, &rng)
                                          : LLVMFuzzerMutate(content, file->content.size, room);
    if (target->seal && hr_rng_below(&rng, 8)) target->seal(file->name, content, changed);
    size = splice_input(data, size, capacity, file->content, (hr_bytes){content, changed});
    free(content);
    return size;
}
