// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/cgroup_glob.h"
#include "base/clock.h"
#include "base/file.h"

/* In seconds: too short for a scheduler to start, run a job, and have its cgroups freed. */
#define MOMENT 0.02

enum {
    MAX_CHILDREN = 256, /* The most that the search for a cgroup's first child looks at. */
    MAX_PARENTS = 4096, /* While so many are watched or queued, a user's are passed over. */
};

const char *cgroups_find_mount(const struct sysroot *root)
{
    static const char *const places[] = {"/sys/fs/cgroup", CGROUP_HYBRID_MOUNT};

    ARRAY_FOREACH (place, places, ARRAY_SIZE(places)) {
        AUTO_FREE char *text = NULL;

        if (sysroot_read(root, &text, "%s/cgroup.controllers", *place) == 0)
            return *place;
    }
    return NULL;
}

/* The root's directory has no slash at the end, so that inotify's paths have no two in a row. */
static char *directory_of(const char *mount, const char *path)
{
    return xasprintf("%s%s", mount, path[1] == '\0' ? "" : path);
}

static int stat_cgroup(const char *mount, const char *path, struct stat *ret)
{
    AUTO_FREE char *directory = directory_of(mount, path);

    return stat(directory, ret) < 0 ? -errno : 0;
}

int cgroup_read_id(const char *mount, const char *path, uint64_t *ret)
{
    struct stat status;
    int r = mount ? stat_cgroup(mount, path, &status) : -ENOENT;

    if (r == 0)
        *ret = status.st_ino;
    return r;
}

char *cgroup_read_text(int directory, const char *file)
{
    AUTO_CLOSE int fd = openat(directory, file, O_RDONLY | O_CLOEXEC);
    size_t length;
    char *text;

    if (fd < 0 || file_read_fd(fd, 1 << 16, &text, &length) < 0)
        return NULL;
    if (length > 0 && text[length - 1] == '\n')
        text[length - 1] = '\0';
    return text;
}

int cgroup_read_number(int directory, const char *file, const char *key, uint64_t *ret)
{
    AUTO_FREE char *text = cgroup_read_text(directory, file);

    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (text_after(line, key))
            return parse_u64(text_after(line, key), ret);
    return -ENODATA;
}

const struct dirent *cgroup_next_child(DIR *directory)
{
    const struct dirent *entry;

    do {
        errno = 0;
        entry = readdir(directory);
    } while (entry && (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
                       strcmp(entry->d_name, "..") == 0));
    return entry;
}

/* A cgroup's name can be far longer than NAME_MAX, so a struct dirent could not hold a copy. */
static int find_lowest_child(DIR *directory, char **ret_name)
{
    AUTO_FREE char *name = NULL;
    uint64_t lowest = UINT64_MAX;

    for (unsigned count = 0; count <= MAX_CHILDREN; count++) {
        const struct dirent *child = cgroup_next_child(directory);

        if (!child && (errno != 0 || !name))
            return -ENOENT;
        if (!child) {
            *ret_name = take_pointer(&name);
            return 0;
        }
        if (child->d_ino < lowest) {
            lowest = child->d_ino;
            free(name);
            name = xstrdup(child->d_name);
        }
    }
    return -E2BIG;
}

int cgroup_read_first_child(const char *mount, const char *path, uint64_t id, char *ret,
                            size_t size)
{
    AUTO_FREE char *name = mount ? directory_of(mount, path) : NULL;
    AUTO_FREE char *child = NULL;
    struct stat status;
    DIR *directory;
    int r = -ENOENT;

    /* A directory has two links, and one more for each child, so most need no listing. */
    if (!name || stat(name, &status) < 0 || status.st_nlink == 2)
        return -ENOENT;
    directory = opendir(name);
    if (!directory)
        return -ENOENT;
    if (fstat(dirfd(directory), &status) == 0 && status.st_ino == id)
        r = find_lowest_child(directory, &child);
    closedir(directory);
    if (r == 0)
        snprintf(ret, size, "%.*s", (int) size - 1, child);
    return r;
}

static void stop_walk(struct cgroup_finder *finder)
{
    while (finder->n_unlisted > 0)
        free(finder->unlisted[--finder->n_unlisted].path);
    free_pointer(&finder->unlisted);
    if (finder->directory)
        closedir(take_pointer(&finder->directory));
    free(finder->listing.path);
    finder->listing = (struct cgroup_listing){0};
    free_pointer(&finder->error_path);
    finder->error = 0;
}

void finder_clear(struct cgroup_finder *finder)
{
    stop_walk(finder);
    watch_clear(&finder->watch);
    strings_clear(&finder->globs);
    strings_clear(&finder->parents);
    free(finder->mount);
    *finder = FINDER_OF_NOTHING;
}

bool finder_configure(struct cgroup_finder *finder, const char *mount, const struct strings *globs,
                      bool may_watch)
{
    bool is_same = text_equal(mount, finder->mount) && may_watch == finder->may_watch &&
                   globs->count == finder->globs.count;

    for (size_t i = 0; i < globs->count && is_same; i++)
        is_same = strcmp(globs->items[i], finder->globs.items[i]) == 0;
    if (is_same)
        return false;

    finder_clear(finder);
    finder->mount = text_copy(mount);
    finder->may_watch = may_watch;
    ARRAY_FOREACH (glob, globs->items, globs->count) {
        strings_take(&finder->globs, xstrdup(*glob));
        for (const char *slash = *glob; slash && slash[1] != '\0'; slash = strchr(slash + 1, '/')) {
            AUTO_FREE char *parent = xstrndup(*glob, slash == *glob ? 1 : (size_t) (slash - *glob));

            strings_find_or_add(&finder->parents, parent);
        }
    }
    return true;
}

enum match {
    MATCH_NONE,
    MATCH_ANY_ROOT, /* ANY_ROOT alone matches: a scheduler's tree could be below the path. */
    MATCH_TAIL,     /* A glob that starts with ANY_ROOT matches. */
    MATCH_WHOLE,
};

static enum match find_match(const struct strings *globs, const char *path)
{
    enum match best = MATCH_NONE;

    ARRAY_FOREACH (glob, globs->items, globs->count) {
        const char *tail = cgroup_glob_tail(*glob);

        if (!cgroup_glob_matches(*glob, path))
            continue;
        if (!tail)
            return MATCH_WHOLE;
        best = MAX(best, tail[0] == '\0' ? MATCH_ANY_ROOT : MATCH_TAIL);
    }
    return best;
}

bool finder_matches(const struct cgroup_finder *finder, const char *path)
{
    return find_match(&finder->globs, path) != MATCH_NONE;
}

/* Whether an ordinary user may make cgroups in it. The root of the hierarchy is never delegated. */
static bool is_delegated(const struct cgroup_finder *finder, const char *path)
{
    struct stat status, root;

    return stat_cgroup(finder->mount, path, &status) == 0 && status.st_uid != 0 &&
           (stat_cgroup(finder->mount, "/", &root) < 0 || status.st_uid != root.st_uid);
}

/* A scheduler may give a job's cgroup to its user, so it is the parent that tells who made it. */
static bool is_job(const struct cgroup_finder *finder, const char *path)
{
    enum match match = find_match(&finder->globs, path);
    AUTO_FREE char *parent = NULL;

    if (match != MATCH_TAIL)
        return match == MATCH_WHOLE;
    parent = xstrndup(path, (size_t) MAX(strrchr(path, '/') - path, 1));
    return !is_delegated(finder, parent);
}

bool finder_misses(const struct cgroup_finder *finder, const char *path)
{
    AUTO_FREE char *parent = NULL;

    if (!finder->may_watch || finder->error == 0)
        return false;
    parent = xasprintf("%s%.*s", finder->mount, (int) (strrchr(path, '/') - path), path);
    return !watch_has(&finder->watch, parent);
}

/* A cgroup that goes while we look is no fault. */
static void note_error(struct cgroup_finder *finder, const char *path, int error)
{
    if (finder->error < 0 || error == 0 || error == -ENOENT || error == -ENODEV)
        return;
    finder->error = error;
    finder->error_path = xstrdup(path);
}

static bool is_one_too_many(const struct cgroup_finder *finder, const char *path)
{
    AUTO_FREE char *directory = directory_of(finder->mount, path);
    struct stat status;

    if (finder->n_unlisted + finder->watch.count < MAX_PARENTS ||
        watch_has(&finder->watch, directory))
        return false;
    return stat(directory, &status) < 0 ? errno != ENOENT : status.st_uid != 0;
}

static void list_later(struct cgroup_finder *finder, const char *path, bool is_new)
{
    enum match match = find_match(&finder->parents, path);

    if (match == MATCH_NONE || (match != MATCH_WHOLE && is_delegated(finder, path)))
        return;
    if (is_one_too_many(finder, path))
        note_error(finder, path, -E2BIG);
    else
        *ARRAY_APPEND(finder->unlisted, finder->n_unlisted) =
            (struct cgroup_listing){xstrdup(path), is_new};
}

/*
 * A cgroup's directory gets its times when it is first looked up, which entering it does. So for a
 * new one they tell when it was made, even if the agent comes late.
 */
static double date_made(const struct stat *status)
{
    return (double) status->st_atim.tv_sec + (double) status->st_atim.tv_nsec / SECOND;
}

static struct cgroup_news meet(struct cgroup_finder *finder, const char *path, bool is_new)
{
    struct cgroup_news news = {is_new ? CGROUP_MADE : CGROUP_FOUND};
    struct stat status;
    int r;

    list_later(finder, path, is_new);
    if (!is_job(finder, path))
        return (struct cgroup_news){CGROUP_NO_NEWS};
    r = stat_cgroup(finder->mount, path, &status);
    note_error(finder, path, r);
    if (r < 0 && (r != -ENOENT || !is_new))
        return (struct cgroup_news){CGROUP_NO_NEWS};
    news.path = xstrdup(path);
    if (r < 0)
        return news;
    news.id = status.st_ino;
    news.is_users = status.st_uid != 0;
    if (is_new)
        news.date = date_made(&status);
    return news;
}

struct cgroup_news finder_start_walk(struct cgroup_finder *finder, bool renews_watches)
{
    stop_walk(finder);
    if (renews_watches)
        watch_clear(&finder->watch);
    return meet(finder, "/", false);
}

bool finder_is_walking(const struct cgroup_finder *finder)
{
    return finder->directory || finder->n_unlisted > 0;
}

/*
 * Each service that starts could hold a scheduler's tree. It has hidden no job if it is watched
 * within a moment, and the kernel is not freeing any cgroup that was removed there.
 */
static bool is_watched_in_time(const struct cgroup_finder *finder)
{
    int directory = dirfd(finder->directory);
    struct stat status;
    uint64_t n_dying;

    return finder->listing.is_new &&
           find_match(&finder->parents, finder->listing.path) == MATCH_ANY_ROOT &&
           cgroup_read_number(directory, "cgroup.stat", "nr_dying_descendants ", &n_dying) == 0 &&
           n_dying == 0 && fstat(directory, &status) == 0 &&
           clock_date(clock_now()) - date_made(&status) < MOMENT;
}

/* The watch comes first, so that nothing falls between the two. */
static void start_listing(struct cgroup_finder *finder)
{
    struct cgroup_listing *listing = &finder->listing;
    AUTO_FREE char *directory = NULL;

    free(listing->path);
    *listing = finder->unlisted[--finder->n_unlisted];
    directory = directory_of(finder->mount, listing->path);
    if (finder->may_watch)
        note_error(finder, listing->path, watch_add(&finder->watch, directory));
    finder->directory = opendir(directory);
    if (finder->directory)
        listing->is_in_time = is_watched_in_time(finder);
    else
        note_error(finder, listing->path, -errno);
}

struct cgroup_news finder_walk(struct cgroup_finder *finder)
{
    const struct cgroup_listing *listing = &finder->listing;
    const struct dirent *entry;
    AUTO_FREE char *path = NULL;

    if (!finder->directory && finder->n_unlisted > 0)
        start_listing(finder);
    if (!finder->directory)
        return (struct cgroup_news){CGROUP_NO_NEWS};
    entry = cgroup_next_child(finder->directory);
    if (!entry) {
        note_error(finder, listing->path, -errno);
        closedir(take_pointer(&finder->directory));
        return (struct cgroup_news){CGROUP_NO_NEWS};
    }
    path = xasprintf("%s/%s", listing->path[1] != '\0' ? listing->path : "", entry->d_name);
    return meet(finder, path, listing->is_new);
}

bool finder_hear(struct cgroup_finder *finder, struct cgroup_news *ret)
{
    AUTO_FREE char *directory = NULL;
    enum watch_event event = watch_next(&finder->watch, &directory);
    const char *path = directory ? directory + strlen(finder->mount) : NULL;

    *ret = (struct cgroup_news){event == WATCH_OVERFLOW ? CGROUP_NEWS_LOST : CGROUP_NO_NEWS};
    if (!path)
        return event != WATCH_NONE;
    if (event == WATCH_MADE) {
        *ret = meet(finder, path, true);
        return true;
    }

    /* If the path has been made again, its watch may be the new directory's already. */
    if (watch_has(&finder->watch, directory) && watch_add(&finder->watch, directory) < 0)
        watch_remove(&finder->watch, directory);
    if (is_job(finder, path))
        *ret = (struct cgroup_news){CGROUP_REMOVED, xstrdup(path),
                                    .date = clock_date(finder->watch.read_at),
                                    .gone_by = finder->watch.read_at};
    return true;
}
