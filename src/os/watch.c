// SPDX-License-Identifier: GPL-2.0-or-later
#include "os/watch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/keyed.h"

struct watched {
    int number;
    char *path;
};

static struct watched *find(const struct watch *watch, int number)
{
    return keyed_find(watch->by_number, watch->count, sizeof(*watch->by_number), number);
}

int watch_add(struct watch *watch, const char *directory)
{
    struct watched *added;
    int number;

    if (watch->fd < 0)
        watch->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (watch->fd < 0)
        return -errno;
    number = inotify_add_watch(watch->fd, directory, IN_CREATE | IN_DELETE | IN_ONLYDIR);
    if (number < 0 || find(watch, number))
        return number < 0 ? -errno : 0;

    watch_remove(watch, directory);
    added = keyed_add(&watch->by_number, &watch->count, sizeof(*added), number);
    added->path = xstrdup(directory);
    *(int *) map_make(&watch->by_path, directory, sizeof(number)) = number;
    return 0;
}

bool watch_has(const struct watch *watch, const char *directory)
{
    return map_get(&watch->by_path, directory) != NULL;
}

void watch_remove(struct watch *watch, const char *directory)
{
    const int *number = map_get(&watch->by_path, directory);
    struct watched *place = number ? find(watch, *number) : NULL;

    if (!place)
        return;
    inotify_rm_watch(watch->fd, place->number);
    map_remove(&watch->by_path, directory);
    free(place->path);
    memmove(place, place + 1,
            (size_t) (&watch->by_number[--watch->count] - place) * sizeof(*place));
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
    const struct watched *parent;

    do
        event = next_event(watch);
    while (event && !(event->mask & (IN_ISDIR | IN_Q_OVERFLOW)));
    if (!event)
        return WATCH_NONE;

    /* An event for a watch that has been removed since is as good as lost. */
    parent = find(watch, event->wd);
    if (!parent)
        return WATCH_OVERFLOW;
    *ret_path = xasprintf("%s/%s", parent->path, event->name);
    return event->mask & IN_CREATE ? WATCH_MADE : WATCH_REMOVED;
}

void watch_clear(struct watch *watch)
{
    close_fd(&watch->fd);
    map_clear(&watch->by_path);
    ARRAY_FOREACH (item, watch->by_number, watch->count)
        free(item->path);
    free(watch->by_number);
    *watch = WATCH_NOTHING;
}
