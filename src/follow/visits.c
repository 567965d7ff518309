// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Whether a task entered a cgroup and left again before it was counted. cpu.stat cannot tell: the
 * scheduler charges a task at a tick or a switch, to the cgroup that it is in by then.
 *
 * pids.peak tells, where it exists. Elsewhere the files' times do. A task enters through
 * cgroup.procs or cgroup.threads, and such a file gets its times when it is first looked up. Those
 * come from the coarse clock, so we look only once that has passed the start of counting. Any
 * sooner, our own look would seem to be a visit.
 */
#include "follow/internal.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

/* The most cgroups of one job that are looked at. A larger job is taken to have been entered. */
enum {
    MAX_CGROUPS = 256
};

static bool was_looked_up_by(int directory, const char *file, uint64_t date)
{
    struct stat status;

    return fstatat(directory, file, &status, 0) < 0 ||
           (uint64_t) status.st_ctim.tv_sec * SECOND + (uint64_t) status.st_ctim.tv_nsec <= date;
}

/* If the cgroup was not entered by then, this appends its children's paths. */
static bool is_untouched(int job, const char *path, uint64_t date, struct strings *paths)
{
    AUTO_CLOSE int fd = openat(job, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const struct dirent *child;
    DIR *directory;

    if (was_looked_up_by(fd, "cgroup.procs", date) || was_looked_up_by(fd, "cgroup.threads", date))
        return false;
    directory = fdopendir(fd);
    if (!directory)
        return false;
    take_fd(&fd);
    while (paths->count <= MAX_CGROUPS && (child = cgroup_next_child(directory)))
        strings_take(paths, xasprintf("%s/%s", path, child->d_name));
    closedir(directory);
    return true;
}

static bool may_have_been_entered_by(int job, uint64_t date)
{
    AUTO(strings_clear) struct strings paths = {0};

    strings_take(&paths, xstrdup("."));
    for (size_t i = 0; i < paths.count; i++)
        if (paths.count > MAX_CGROUPS || !is_untouched(job, paths.items[i], date, &paths))
            return true;
    return false;
}

static void look_after_a_tick(struct follower *follower)
{
    struct timespec tick;

    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    follower->next_look = MIN(follower->next_look, clock_now() + (uint64_t) tick.tv_nsec);
}

void visits_suspect(struct follower *follower, struct life *life, enum job_gap gap)
{
    uint64_t most_tasks;

    if (cgroup_read_number(life->directory, "pids.peak", "", &most_tasks) == 0) {
        if (most_tasks > 0)
            life_mark(life, 1U << gap);
        return;
    }
    life->suspicion = (struct suspicion){1U << gap, clock_read(CLOCK_REALTIME)};
    look_after_a_tick(follower);
}

/* The date may have been set back meanwhile, and then the files' times mark the life. */
static bool is_too_soon(uint64_t date)
{
    return clock_read(CLOCK_REALTIME_COARSE) <= date && date <= clock_read(CLOCK_REALTIME);
}

/* A task that has entered since may have renewed a file's times, as the shell's > does. */
static void look_at(struct follower *follower, struct life *life, uint64_t now)
{
    AUTO_CLOSE int directory = life_open_directory(follower, life);

    if (may_have_been_entered_by(directory, life->suspicion.date) ||
        life_may_have_run(follower, life, now))
        life_mark(life, life->suspicion.gaps);
    life->suspicion.gaps = 0;
}

void visits_look(struct follower *follower)
{
    uint64_t now = clock_now();

    if (now < follower->next_look)
        return;
    follower->next_look = NEVER;
    ARRAY_FOREACH (life, follower->followed.items, follower->followed.count) {
        if ((*life)->suspicion.gaps == 0)
            continue;
        if (is_too_soon((*life)->suspicion.date))
            look_after_a_tick(follower);
        else
            look_at(follower, *life, now);
    }
}

void visits_settle(struct follower *follower)
{
    while (follower->next_look != NEVER) {
        uint64_t now = clock_now();

        if (now < follower->next_look)
            clock_sleep(follower->next_look - now);
        visits_look(follower);
    }
}
