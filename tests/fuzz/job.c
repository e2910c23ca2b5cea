/* The form of jobs, and the folder that they run in. */
#include "io/files/file.h"
#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK "\n--- "
#define MARK_SIZE (sizeof MARK - 1)

static char folder[4096];

void broken(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    abort();
}

/* Absolute paths and URLs have a slash that follows no name. */
static bool stays_inside(hr_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = text.data[i], before = i ? text.data[i - 1] : 0;
        if (!c || (c == '/' && !isalnum(before)) || (c == '.' && before == '.')) return false;
    }
    return true;
}

static hr_bytes take_until_mark(hr_bytes *rest)
{
    const uint8_t *mark = rest->size ? memmem(rest->data, rest->size, MARK, MARK_SIZE) : NULL;
    hr_bytes taken = {rest->data, mark ? (size_t)(mark - rest->data) : rest->size};
    *rest = (hr_bytes){rest->data + taken.size, rest->size - taken.size};
    return taken;
}

bool job_parse(hr_bytes input, fuzz_job *into)
{
    *into = (fuzz_job){.options = take_until_mark(&input)};
    while (input.size) {
        const uint8_t *start = input.data + MARK_SIZE, *end = input.data + input.size;
        const uint8_t *line_end = memchr(start, '\n', (size_t)(end - start));
        if (!line_end || into->file_count == JOB_MOST_FILES) return false;
        job_file *file = &into->files[into->file_count++];
        hr_bytes name = {start, (size_t)(line_end - start)};
        if (name.size >= sizeof file->name || !stays_inside(name)) return false;
        memcpy(file->name, name.data, name.size);
        input = (hr_bytes){line_end + 1, (size_t)(end - line_end - 1)};
        file->content = take_until_mark(&input);
    }
    return stays_inside(into->options);
}

size_t splice_input(uint8_t *data, size_t size, size_t capacity, hr_bytes part, hr_bytes fresh)
{
    size_t start = (size_t)(part.data - data), rest = size - start - part.size;
    if (start + fresh.size + rest > capacity) return size;
    memmove(data + start + fresh.size, part.data + part.size, rest);
    if (fresh.size) memcpy(data + start, fresh.data, fresh.size);
    return start + fresh.size + rest;
}

/* All files have one date, since caches and states are tied to it. */
static bool try_write(const char *name, hr_bytes content)
{
    char parent[64];
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - name), name);
        mkdir(parent, 0700);
    }
    int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0) return false;
    bool whole = write(fd, content.data, content.size) == (ssize_t)content.size &&
                 !futimens(fd, (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}});
    return !close(fd) && whole;
}

void write_file(const char *name, hr_bytes content)
{
    require(try_write(name, content), "%s cannot be written", name);
}

bool job_write(const fuzz_job *given)
{
    for (int i = 0; i < given->file_count; i++)
        if (!try_write(given->files[i].name, given->files[i].content)) return false;
    return true;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type;
    return walk->level ? remove(path) : 0;
}

static void remove_folder(void)
{
    rmdir(folder);
}

/* Returns the way back. */
static int enter_folder(void)
{
    if (!folder[0]) {
        const char *base = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/headrace-fuzz-XXXXXX", base ? base : "/tmp");
        require(mkdtemp(folder), "%s cannot be made", folder);
        atexit(remove_folder);
        setenv("XDG_CACHE_HOME", folder, 1); /* where readers keep indexes */
    }
    int back = open(".", O_PATH | O_CLOEXEC);
    require(back >= 0 && !chdir(folder), "%s cannot be entered", folder);
    return back;
}

static void leave_folder(int back)
{
    require(!fchdir(back) && !close(back) && !nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS),
            "%s cannot be emptied", folder);
}

seed_list fuzz_seeds(const fuzz_target *target)
{
    seed_list list = {0};
    int back = enter_folder();
    target->seeds(&list);
    leave_folder(back);
    return list;
}

bool fuzz_run(const fuzz_target *target, hr_bytes input)
{
    int back = enter_folder();
    bool valid = target->run(input);
    leave_folder(back);
    return valid;
}

static hr_buf *last_seed(seed_list *list)
{
    return &HR_BUF_ITEMS(list->inputs, hr_buf)[seed_count(list) - 1];
}

void seed_bytes(seed_list *list, hr_bytes input)
{
    require(hr_buf_append(&list->inputs, &(hr_buf){0}, sizeof(hr_buf)) &&
                hr_buf_append(last_seed(list), input.data, input.size),
            "out of memory");
}

void seed_job(seed_list *list, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    seed_bytes(list, (hr_bytes){(const uint8_t *)text, strlen(text)});
}

void seed_file(seed_list *list, const char *name, hr_bytes content)
{
    require(hr_buf_printf(last_seed(list), MARK "%s\n", name) &&
                hr_buf_append(last_seed(list), content.data, content.size),
            "out of memory");
}

void seed_written(seed_list *list, const char *name)
{
    hr_error err;
    seed_file(list, name, LITERAL(""));
    require(!hr_read_whole(NULL, name, INT32_MAX, last_seed(list), &err), "%s", err.message);
}

void seed_text(seed_list *list, const char *name, const char *chain, const char *text)
{
    seed_job(list, "source=%s\nformat=text\nparser_chain=%s", name, chain);
    seed_file(list, name, (hr_bytes){(const uint8_t *)text, strlen(text)});
}

void seed_list_free(seed_list *list)
{
    for (size_t i = 0; i < seed_count(list); i++)
        hr_buf_free(&HR_BUF_ITEMS(list->inputs, hr_buf)[i]);
    hr_buf_free(&list->inputs);
}
