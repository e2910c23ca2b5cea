#include "core/threads/activity.h"

#include <stdio.h>

static _Thread_local hr_activity *watched;

void hr_activity_watch(hr_activity *activity)
{
    watched = activity;
    hr_activity_note_file("");
}

void hr_activity_note_file(const char *path)
{
    hr_activity *activity = watched;
    if (!activity) return;
    pthread_mutex_lock(&activity->lock);
    snprintf(activity->file, sizeof activity->file, "%s", path);
    pthread_mutex_unlock(&activity->lock);
}
