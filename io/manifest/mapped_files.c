#include "io/manifest/mapped_files.h"

void hr_mapped_files_init(hr_mapped_files *mapped)
{
    pthread_mutex_init(&mapped->lock, NULL);
}

void hr_mapped_files_free(hr_mapped_files *mapped)
{
    for (size_t i = 0; i < HR_BUF_COUNT(mapped->files, hr_file *); i++)
        hr_file_close(HR_BUF_ITEMS(mapped->files, hr_file *)[i]);
    hr_buf_free(&mapped->files);
    hr_arena_free(&mapped->arena);
    pthread_mutex_destroy(&mapped->lock);
}

/* Called with the lock. */
static bool find(const hr_mapped_files *mapped, const char *path, hr_file **file)
{
    int64_t number = hr_string_table_find(&mapped->paths, hr_text_bytes(path));
    if (number >= 0) *file = HR_BUF_ITEMS(mapped->files, hr_file *)[number];
    return number >= 0;
}

/* It opens the file without the lock, so another thread may add the same one first. */
static hr_status add(hr_mapped_files *mapped, const hr_filesystem *filesystem, const char *path,
                     hr_file **file, hr_error *err)
{
    hr_file *own;
    hr_status rc = hr_file_open(filesystem, path, true, &own, err);
    if (rc) return rc;
    hr_file *kept = hr_file_memory(own) ? own : NULL;
    pthread_mutex_lock(&mapped->lock);
    if (!find(mapped, path, file)) {
        bool added = hr_buf_room(&mapped->files, sizeof(hr_file *)) &&
                     hr_string_table_append(&mapped->paths, &mapped->arena, hr_text_bytes(path)) &&
                     hr_buf_append(&mapped->files, &kept, sizeof(hr_file *));
        *file = added ? kept : NULL;
        if (!added) rc = hr_no_memory(err);
    }
    pthread_mutex_unlock(&mapped->lock);
    if (*file != own) hr_file_close(own);
    return rc;
}

hr_status hr_mapped_files_get(hr_mapped_files *mapped, const hr_filesystem *filesystem,
                              const char *path, int64_t limit, hr_bytes *content, hr_error *err)
{
    *content = (hr_bytes){0};
    hr_file *file = NULL;
    pthread_mutex_lock(&mapped->lock);
    bool is_known = find(mapped, path, &file);
    pthread_mutex_unlock(&mapped->lock);
    if (!is_known) {
        int64_t size = hr_path_size(filesystem, path);
        if (size < HR_LEAST_MAPPED_BYTES || size > limit) return HR_OK;
        hr_status rc = add(mapped, filesystem, path, &file, err);
        if (rc) return rc;
    }
    if (file && hr_file_size(file) <= limit)
        *content = (hr_bytes){hr_file_memory(file), (size_t)hr_file_size(file)};
    return HR_OK;
}
