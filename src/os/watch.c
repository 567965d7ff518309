// SPDX-License-Identifier: GPL-2.0-or-later
#include "os/watch.h"

#include <errno.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

static const char *path_of(const struct watch *watch, int number)
{
    AUTO_FREE char *key = xasprintf("%d", number);

    return map_get(&watch->paths, key);
}

int watch_add(struct watch *watch, const char *directory)
{
    AUTO_FREE char *key = NULL;
    int number;

    if (watch->fd < 0)
        watch->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (watch->fd < 0)
        return -errno;
    number = inotify_add_watch(watch->fd, directory, IN_CREATE | IN_DELETE | IN_ONLYDIR);
    if (number < 0 || path_of(watch, number))
        return number < 0 ? -errno : 0;

    watch_remove(watch, directory);
    key = xasprintf("%d", number);
    memcpy(map_make(&watch->paths, key, strlen(directory) + 1), directory, strlen(directory) + 1);
    *(int *) map_make(&watch->numbers, directory, sizeof(number)) = number;
    watch->count++;
    return 0;
}

bool watch_has(const struct watch *watch, const char *directory)
{
    return map_get(&watch->numbers, directory) != NULL;
}

void watch_remove(struct watch *watch, const char *directory)
{
    const int *number = map_get(&watch->numbers, directory);
    AUTO_FREE char *key = number ? xasprintf("%d", *number) : NULL;

    if (!number)
        return;
    inotify_rm_watch(watch->fd, *number);
    map_remove(&watch->numbers, directory);
    map_remove(&watch->paths, key);
    watch->count--;
}

static const struct inotify_event *next_event(struct watch *watch)
{
    const struct inotify_event *event;

    if (watch->next == watch->end) {
        ssize_t length = watch->fd < 0 ? 0 : read(watch->fd, watch->events, sizeof(watch->events));

        if (length <= 0)
            return NULL;
        watch->next = 0;
        watch->end = (size_t) length;
        watch->read_at = clock_now();
    }
    event = (const void *) &watch->events[watch->next];
    watch->next += sizeof(*event) + event->len;
    return event;
}

enum watch_event watch_next(struct watch *watch, char **ret_path)
{
    const struct inotify_event *event;
    const char *parent;

    do
        event = next_event(watch);
    while (event && !(event->mask & (IN_ISDIR | IN_Q_OVERFLOW)));
    if (!event)
        return WATCH_NONE;

    /* An event for a watch that has been removed since is as good as lost. */
    parent = path_of(watch, event->wd);
    if (!parent)
        return WATCH_OVERFLOW;
    *ret_path = xasprintf("%s/%s", parent, event->name);
    return event->mask & IN_CREATE ? WATCH_MADE : WATCH_REMOVED;
}

void watch_clear(struct watch *watch)
{
    close_fd(&watch->fd);
    map_clear(&watch->numbers);
    map_clear(&watch->paths);
    *watch = WATCH_NOTHING;
}
