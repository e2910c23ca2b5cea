#include "io/files/litter.h"

#include "core/base/error.h"

#include <string.h>

bool hr_is_litter(const char *name)
{
    static const char *const litter[] = {"Thumbs.db", "thumbs.db", "desktop.ini", "Desktop.ini",
                                         "__MACOSX",  "_SUCCESS",  "lost+found",  "$RECYCLE.BIN"};
    for (size_t i = 0; i < HR_COUNT(litter); i++)
        if (name[0] == litter[i][0] && strcmp(name, litter[i]) == 0) return true;
    return name[0] == '.';
}
