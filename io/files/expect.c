#include "io/files/expect.h"

#include "io/files/url.h"

void hr_path_expect(const hr_filesystem *filesystem, const char *path)
{
    if (!hr_is_url(path) || hr_filesystem_takes_urls(filesystem, NULL)) return;
    hr_remote_file file;
    if (filesystem->remote_ops->open(filesystem->remote, path, 0, &file, NULL)) return;
    if (!file.copy && file.size) filesystem->remote_ops->expect(file.object, 0, file.size);
}
