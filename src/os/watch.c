// SPDX-License-Identifier: GPL-2.0-or-later
#include "os/watch.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/alloc.h"

int watch_add(struct watch *watch, const char *directory)
{
    int number;

    if (watch->fd < 0)
        watch->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (watch->fd < 0)
        return -errno;
    number = inotify_add_watch(watch->fd, directory, IN_CREATE | IN_DELETE | IN_ONLYDIR);
    if (number < 0)
        return -errno;
    *ARRAY_APPEND(watch->renewed.items, watch->renewed.count) = number;
    return 0;
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const int *) a, *(const int *) b);
}

/* The kernel does not drop the watch on a cgroup that is removed, and that pins its memory. */
void watch_drop_others(struct watch *watch)
{
    struct watch_numbers kept = watch->renewed;

    array_sort(kept.items, kept.count, sizeof(int), compare_numbers);
    ARRAY_FOREACH (number, watch->held.items, watch->held.count)
        if (!array_search(number, kept.items, kept.count, sizeof(int), compare_numbers))
            inotify_rm_watch(watch->fd, *number);
    free(watch->held.items);
    watch->held = kept;
    watch->renewed = (struct watch_numbers){0};
}

void watch_drain(const struct watch *watch)
{
    char events[1 << 16];

    /* Once, so that a storm of them cannot keep the agent from pmcd. */
    (void) !read(watch->fd, events, sizeof(events));
}

void watch_clear(struct watch *watch)
{
    close_fd(&watch->fd);
    free(watch->held.items);
    free(watch->renewed.items);
    *watch = WATCH_NOTHING;
}
