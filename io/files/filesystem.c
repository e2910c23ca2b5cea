#include "io/files/filesystem.h"

hr_status hr_filesystem_takes_urls(const hr_filesystem *filesystem, hr_error *err)
{
    if (filesystem && filesystem->rights)
        return hr_fail(err, HR_EINVAL, "a loaded program may not read URLs");
    if (filesystem && filesystem->remote) return HR_OK;
    return hr_fail(err, HR_EINVAL, "only a reader's sources can be URLs");
}

hr_status hr_url_name(const hr_filesystem *filesystem, const char *url, bool own_secrets,
                      const char **name, hr_error *err)
{
    hr_status rc = hr_filesystem_takes_urls(filesystem, err);
    return rc ? rc : filesystem->remote_ops->name(filesystem->remote, url, own_secrets, name, err);
}
