#include "io/store/journal.h"

#include "core/base/alloc.h"
#include "core/base/fault.h"
#include "io/files/local.h"
#include "io/files/output.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

/* Frozen: with the two headers below, the format of stored cache files. */
#define MAGIC "HRCACHE"
#define VERSION 1

typedef struct file_header {
    char magic[8];
    uint32_t version, zero;
    uint64_t identity;
} file_header;

typedef struct entry_header {
    hr_journal_label label;
    int64_t size;
    uint64_t content_hash, hash;
} entry_header;

struct hr_journal {
    const hr_filesystem *filesystem; /* only while it is opened */
    int fd;
    bool full;
    pthread_mutex_t lock; /* for threads, which share the file's lock */
    char path[];
};

/* 0 or an errno value; ENODATA at the end of the file. */
static int transfer(int fd, bool write, void *bytes, size_t size, int64_t offset)
{
    for (size_t done = 0; done < size;) {
        int code = hr_fault(write ? HR_FAULT_WRITE : HR_FAULT_READ);
        char *at = (char *)bytes + done;
        ssize_t count = code    ? -1
                        : write ? pwrite(fd, at, size - done, offset + (off_t)done)
                                : pread(fd, at, size - done, offset + (off_t)done);
        if (count < 0 && !code) code = errno;
        if (count == 0) return ENODATA;
        if (count < 0 && code != EINTR) return code;
        if (count > 0) done += (size_t)count;
    }
    return 0;
}

/* Where the file system has no locks, the checksums still keep wrong entries from being served. */
static void lock_file(const hr_journal *journal, int operation)
{
    while (flock(journal->fd, operation) != 0 && errno == EINTR) {
    }
}

static uint64_t hash_of(const entry_header *header)
{
    return XXH3_64bits(header, offsetof(entry_header, hash));
}

/* Returns an errno value. A file that cannot be written counts as full. */
static int open_file(hr_journal *journal)
{
    const int flags = O_CLOEXEC | O_NONBLOCK;
    int code = hr_fault(HR_FAULT_OPEN), start = hr_local_start(journal->filesystem);
    if (!code) {
        journal->fd = openat(start, journal->path, O_RDWR | flags);
        code = journal->fd < 0 ? errno : 0;
    }
    journal->full = code == EACCES || code == EROFS;
    if (!journal->full) return code;
    journal->fd = openat(start, journal->path, O_RDONLY | flags);
    return journal->fd < 0 ? errno : 0;
}

/* Leaves the journal without a descriptor if its file has to be made anew. */
static hr_status open_matching(hr_journal *journal, const file_header *wanted, hr_error *err)
{
    int code = open_file(journal);
    if (code) return code == ENOENT ? HR_OK : hr_fail_errno(err, code, journal->path, "open it");
    file_header found = {0};
    struct stat status;
    code =
        fstat(journal->fd, &status) ? errno : transfer(journal->fd, false, &found, sizeof found, 0);
    if (code && code != ENODATA) return hr_fail_errno(err, code, journal->path, "read it");
    if (memcmp(&found, wanted, sizeof found) == 0) return HR_OK;
    if (!S_ISREG(status.st_mode) || (status.st_size && memcmp(found.magic, MAGIC, 8) != 0))
        return hr_fail(err, HR_EEXIST, "%s: exists, and is no cache file", journal->path);
    close(journal->fd);
    journal->fd = -1;
    return HR_OK;
}

static hr_status open_or_make(hr_journal *journal, uint64_t identity, hr_error *err)
{
    file_header header = {MAGIC, VERSION, 0, identity};
    /* What an earlier run left is read; a new file holds only what this one puts there. */
    bool exists = faccessat(hr_local_start(journal->filesystem), journal->path, F_OK, 0) == 0;
    hr_status rc =
        exists ? hr_local_require(journal->filesystem, HR_MAY_READ, journal->path, err) : HR_OK;
    if (!rc) rc = open_matching(journal, &header, err);
    if (rc || journal->fd >= 0) return rc;
    rc = hr_write_whole(journal->filesystem, journal->path, &header, sizeof header, true, err);
    if (!rc) rc = open_matching(journal, &header, err);
    if (rc || journal->fd >= 0) return rc;
    return hr_fail(err, HR_EEXIST, "%s: is in use for other data or another chain", journal->path);
}

static hr_status scan(hr_journal *journal, hr_journal_visit *visit, void *data, hr_error *err)
{
    int64_t at = sizeof(file_header), end = lseek(journal->fd, 0, SEEK_END);
    for (entry_header header; at < end; at += (int64_t)sizeof header + header.size) {
        int code = transfer(journal->fd, false, &header, sizeof header, at);
        if (code && code != ENODATA) return hr_fail_errno(err, code, journal->path, "read it");
        if (code || header.hash != hash_of(&header) || header.size < 0 ||
            header.size > end - at - (int64_t)sizeof header)
            break;
        hr_status rc = visit(data, &(hr_journal_entry){header.label, header.size, at}, err);
        if (rc) return rc;
    }
    if (at < end && !journal->full && ftruncate(journal->fd, at) != 0) journal->full = true;
    return HR_OK;
}

hr_status hr_journal_open(const hr_filesystem *filesystem, const char *path, uint64_t identity,
                          hr_journal_visit *visit, void *data, hr_journal **journal, hr_error *err)
{
    hr_journal *made = hr_calloc(1, sizeof *made + strlen(path) + 1);
    *journal = made;
    if (!made) return hr_no_memory(err);
    made->filesystem = filesystem;
    made->fd = -1;
    memcpy(made->path, path, strlen(path) + 1);
    pthread_mutex_init(&made->lock, NULL);
    hr_status rc = hr_local_require(filesystem, HR_MAY_WRITE, path, err);
    if (!rc) rc = open_or_make(made, identity, err);
    if (!rc) {
        lock_file(made, LOCK_EX);
        rc = scan(made, visit, data, err);
        lock_file(made, LOCK_UN);
    }
    if (!rc) return HR_OK;
    hr_journal_close(made);
    *journal = NULL;
    return rc;
}

void hr_journal_close(hr_journal *journal)
{
    if (!journal) return;
    if (journal->fd >= 0) close(journal->fd);
    pthread_mutex_destroy(&journal->lock);
    hr_free(journal);
}

static hr_status append(hr_journal *journal, entry_header *header, const void *content,
                        int64_t most_bytes, int64_t *offset, hr_error *err)
{
    int64_t start = lseek(journal->fd, 0, SEEK_END);
    if (start < 0) return hr_fail_errno(err, errno, journal->path, "write it");
    if (start + (int64_t)sizeof *header + header->size > most_bytes) return HR_OK;
    int code = transfer(journal->fd, true, header, sizeof *header, start);
    if (!code)
        code = transfer(journal->fd, true, (void *)content, (size_t)header->size,
                        start + (int64_t)sizeof *header);
    if (!code) {
        *offset = start;
        return HR_OK;
    }
    bool no_room = code == ENOSPC || code == EDQUOT || code == EFBIG;
    journal->full = ftruncate(journal->fd, start) != 0 || no_room;
    return no_room ? HR_OK : hr_fail_errno(err, code, journal->path, "write it");
}

hr_status hr_journal_add(hr_journal *journal, hr_journal_entry *entry, const void *content,
                         int64_t most_bytes, hr_error *err)
{
    entry_header header = {entry->label, entry->size, XXH3_64bits(content, (size_t)entry->size), 0};
    header.hash = hash_of(&header);
    entry->offset = HR_JOURNAL_FULL;
    hr_status rc = HR_OK;
    pthread_mutex_lock(&journal->lock);
    if (!journal->full) {
        lock_file(journal, LOCK_EX);
        rc = append(journal, &header, content, most_bytes, &entry->offset, err);
        lock_file(journal, LOCK_UN);
    }
    pthread_mutex_unlock(&journal->lock);
    return rc;
}

bool hr_journal_read(hr_journal *journal, const hr_journal_entry *entry, void *content)
{
    entry_header header;
    size_t size = (size_t)entry->size;
    return !transfer(journal->fd, false, &header, sizeof header, entry->offset) &&
           memcmp(&header.label, &entry->label, sizeof header.label) == 0 &&
           header.size == entry->size &&
           !transfer(journal->fd, false, content, size, entry->offset + (int64_t)sizeof header) &&
           header.content_hash == XXH3_64bits(content, size);
}
